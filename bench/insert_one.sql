INSERT INTO target (age) VALUES (42);
