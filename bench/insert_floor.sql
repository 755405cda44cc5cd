INSERT INTO target (id, age) SELECT id, age FROM :table;
