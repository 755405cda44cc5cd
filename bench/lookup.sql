-- Finds 1,000 rows by their keys, which the table "probes" holds in random order.
\set first random(1, :rows - 999)
SELECT count((SELECT age FROM target WHERE id = probes.id))
FROM probes WHERE n BETWEEN :first AND :first + 999;
