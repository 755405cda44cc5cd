-- Client 0 adopts, and then ends the run as its time limit would.
\if :client_id = 0
\sleep 1 s
:command;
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
