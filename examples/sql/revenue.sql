-- Each category's revenue, hour by hour. An order may come up to 5 minutes out of turn.
CREATE TABLE orders (
  placed   TIMESTAMP(0),
  category STRING,
  quantity INT,
  price    DECIMAL(8, 2),
  WATERMARK FOR placed AS placed - INTERVAL '5' MINUTE
) WITH ('connector' = 'kafka', 'topic' = 'orders', 'format' = 'json');

SELECT window_start, category, COUNT(*) AS orders, SUM(quantity * price) AS revenue
FROM TABLE(TUMBLE(TABLE orders, DESCRIPTOR(placed), INTERVAL '1' HOUR))
GROUP BY window_start, window_end, category;
