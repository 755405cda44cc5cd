CREATE TABLE orders (id serial, amount int, placed timestamptz DEFAULT now());
CREATE TABLE items (id bigserial, order_id int, quantity int);
INSERT INTO orders (amount) SELECT generate_series(1, :rows);
INSERT INTO items (order_id, quantity) SELECT generate_series(1, :rows), 1;
ALTER TABLE orders ADD PRIMARY KEY (id);
ALTER TABLE items ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders;
CREATE INDEX ON items (order_id);
VACUUM ANALYZE orders, items;
CREATE TABLE moments (name text, at timestamptz DEFAULT clock_timestamp());
