INSERT INTO target (age) SELECT age FROM source;
