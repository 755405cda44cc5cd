INSERT INTO target (id, age) SELECT id, age FROM floor_source;
