CREATE TABLE customers (id INT, region STRING, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'APP.customers', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE orders (id INT, customer INT, amount BIGINT, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('connector' = 'kafka', 'topic' = 'APP.orders', 'format' = 'debezium-json');
CREATE TABLE payments (order_id INT, cents BIGINT)
  WITH ('connector' = 'kafka', 'topic' = 'APP.payments', 'format' = 'json');

CREATE TABLE revenue (region STRING, total BIGINT, least BIGINT, buyers BIGINT, PRIMARY KEY (region) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'APP.revenue', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE paid (customer INT, cents BIGINT, PRIMARY KEY (customer) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'APP.paid', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE largest (id INT, region STRING, place BIGINT, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'APP.largest', 'key.format' = 'json', 'value.format' = 'json');

INSERT INTO revenue
SELECT region, SUM(amount), MIN(amount), COUNT(DISTINCT customer)
FROM orders JOIN customers ON customer = customers.id
GROUP BY region;

-- A payment that was counted twice, or not at all, would show here.
INSERT INTO paid
SELECT customer, SUM(cents) FROM payments JOIN orders ON order_id = id GROUP BY customer;

-- An order that moves to another region is withdrawn by one task and added by another.
INSERT INTO largest
SELECT id, region, place FROM (
  SELECT *, ROW_NUMBER() OVER (PARTITION BY region ORDER BY amount DESC, id) AS place
  FROM (SELECT orders.id, amount, COALESCE(region, 'none') AS region FROM orders LEFT JOIN customers ON customer = customers.id)
) WHERE place <= 3;
