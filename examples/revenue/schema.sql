CREATE TABLE customers (id bigint PRIMARY KEY, name text NOT NULL, region text NOT NULL);
CREATE TABLE orders (id bigint PRIMARY KEY, customer_id bigint NOT NULL, amount numeric(12, 2) NOT NULL, notes text);
CREATE PUBLICATION customers FOR TABLE customers;
CREATE PUBLICATION orders FOR TABLE orders;

-- The app keeps the table equal to the view.
CREATE TABLE revenue (region text PRIMARY KEY, orders bigint NOT NULL, total numeric(20, 2) NOT NULL);
CREATE VIEW expected_revenue AS
    SELECT region, count(*) AS orders, sum(amount) AS total
    FROM orders JOIN customers ON customers.id = customer_id
    GROUP BY region;

INSERT INTO customers SELECT n, 'customer ' || n, 'region ' || n % 5 FROM generate_series(1, 50) AS n;
INSERT INTO orders SELECT n, 1 + n % 50, n * 1.01 FROM generate_series(1, 500) AS n;
