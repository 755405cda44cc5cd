-- Client 0 adopts or repacks, and then ends the run as its time limit would.
\if :client_id = 0
INSERT INTO moments VALUES ('start');
\sleep 1 s
INSERT INTO moments VALUES ('before');
\if :repack
\shell pg_repack --no-order --no-kill-backend --elevel=WARNING --table :orders --table :items || kill $PPID
\else
:command;
\endif
INSERT INTO moments VALUES ('after');
\sleep 1 s
\shell kill -s ALRM $PPID
\else
\set id random(1, :rows)
BEGIN;
UPDATE orders SET amount = amount + 1 WHERE id = :id;
WITH new AS (INSERT INTO orders (amount) VALUES (1) RETURNING id)
INSERT INTO items (order_id, quantity) SELECT id, 1 FROM new;
COMMIT;
\endif
