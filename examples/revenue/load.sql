-- A script for pgbench: an order is placed or changed, another is deleted, and a customer moves.
\set placed random(1, 10000)
\set deleted random(1, 10000)
\set customer random(1, 50)
\set cents random(1, 100000)
INSERT INTO orders VALUES (:placed, :customer, :cents / 100.0)
    ON CONFLICT (id) DO UPDATE SET customer_id = excluded.customer_id, amount = excluded.amount;
DELETE FROM orders WHERE id = :deleted;
UPDATE customers SET region = 'region ' || :cents % 5 WHERE id = :customer AND :placed % 10 = 0;
