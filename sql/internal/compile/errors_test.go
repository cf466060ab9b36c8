package compile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/compile"
)

// shop declares the tables that the tests of meanings use.
const shop = `
CREATE TABLE sales (id INT, shop STRING, amount INT, ts TIMESTAMP(3), pt AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH ('connector' = 'kafka', 'topic' = 'sales', 'format' = 'json');
CREATE TABLE refunds (id INT, amount INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND)
  WITH ('connector' = 'kafka', 'topic' = 'refunds', 'format' = 'json');
CREATE TABLE shops (shop STRING, town STRING, staff INT, PRIMARY KEY (shop) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'shops', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE log (name STRING, n BIGINT) WITH ('connector' = 'kafka', 'topic' = 'log', 'format' = 'json');
CREATE TABLE board (name STRING, n BIGINT, PRIMARY KEY (name) NOT ENFORCED)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'board', 'key.format' = 'json', 'value.format' = 'json');
`

func TestAnErrorShowsItsLine(t *testing.T) {
	_, err := compile.Script("q.sql", shop+"SELECT shop,\n  SUM(amuont) FROM sales GROUP BY shop", nil)
	want := "q.sql:12:7: there is no column \"amuont\": did you mean \"amount\"?"
	if err == nil || !strings.HasPrefix(err.Error(), want) || !strings.Contains(err.Error(), "  SUM(amuont) FROM sales GROUP BY shop\n") {
		t.Errorf("got %v\nwant %s, and the line", err, want)
	}
}

func TestMistakesAreNamedWhereTheyStand(t *testing.T) {
	const tumble = "TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE)"
	for query, want := range map[string]string{ // a § marks the place
		"SELECT id FROM §sails":                                                                                   `did you mean "sales"?`,
		"SELECT s.§Shop FROM sales s":                                                                             `did you mean "shop"?`,
		"SELECT §id FROM sales, refunds":                                                                          "write sales.id or refunds.id",
		"SELECT 1 FROM sales JOIN §sales ON TRUE":                                                                 "two tables named",
		"SELECT §id, COUNT(*) FROM sales GROUP BY shop":                                                           "id is neither in GROUP BY",
		"SELECT §* FROM sales GROUP BY shop":                                                                      "id is neither in GROUP BY",
		"SELECT id FROM sales WHERE §SUM(amount) > 1":                                                             "use HAVING",
		"SELECT SUM(§MAX(id)) FROM sales":                                                                         "another aggregate",
		"SELECT id FROM sales WHERE §amount":                                                                      "needs a BOOLEAN",
		"SELECT §CUONT(id) FROM sales":                                                                            `did you mean "COUNT"?`,
		"SELECT §LAST_VALUE(town) FROM shops":                                                                     "have no order",
		"SELECT id FROM sales §UNION SELECT id, amount FROM refunds":                                              "has 1 columns, and the right has 2",
		"SELECT id FROM sales UNION SELECT §ts FROM refunds":                                                      "no type in common",
		"§SELECT id FROM sales ORDER BY amount":                                                                   "add a LIMIT",
		"SELECT id FROM sales ORDER BY amount LIMIT §5000":                                                        "up to 1000 rows",
		"SELECT §ROW_NUMBER() OVER (ORDER BY amount) FROM sales":                                                  "WHERE rn <= 10",
		"SELECT §SUM(id) OVER (ORDER BY ts DESC) FROM sales":                                                      "ascending",
		"SELECT §SUM(staff) OVER (ORDER BY town) FROM shops":                                                      "only append",
		"SELECT §LEAD(id) OVER (ORDER BY ts) FROM sales":                                                          "LEAD is not supported",
		"SELECT * FROM TUMBLE(TABLE log, DESCRIPTOR(§n), INTERVAL '1' HOUR)":                                      "declare one in CREATE TABLE",
		"SELECT * FROM TUMBLE(TABLE sales, DESCRIPTOR(ts), §INTERVAL '1' MONTH)":                                  "days, hours, minutes or seconds",
		"SELECT LAST_VALUE(id) FROM §SESSION(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' HOUR)":                     "must be followed by GROUP BY",
		"SELECT * FROM TUMBLE(TABLE §(SELECT * FROM " + tumble + "), DESCRIPTOR(window_time), INTERVAL '1' HOUR)": "rename that",
		"SELECT §TUMBLE_END(ts, INTERVAL '2' HOUR) FROM sales GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)":             "the same arguments",
		"SELECT 1 FROM sales s JOIN §refunds FOR SYSTEM_TIME AS OF s.ts r ON s.id = r.id":                         "a table with versions",
		"SELECT 1 FROM sales s JOIN §shops FOR SYSTEM_TIME AS OF s.ts p ON s.shop = p.shop":                       "give it a WATERMARK",
		"SELECT 1 FROM sales s JOIN §shops FOR SYSTEM_TIME AS OF s.pt p ON s.shop = p.town":                       "by its key",
		"SELECT (SELECT §s.id FROM refunds) FROM sales s":                                                         "only in its own WHERE",
		"§SELECT town FROM shops WHERE RAND() < 0.5":                                                              "RAND() < ",
		"INSERT INTO §log SELECT shop, COUNT(*) FROM sales GROUP BY shop":                                         "'connector' = 'upsert-kafka' and a PRIMARY KEY",
		"INSERT INTO §log SELECT shop, r.id FROM sales s LEFT JOIN refunds r ON s.id = r.id":                      "a join with no bound in time",
		"INSERT INTO log §SELECT shop FROM sales":                                                                 "takes 2 columns (name, n)",
		"INSERT INTO log SELECT shop, §ts FROM sales":                                                             "the column n of log",
		"INSERT INTO §board (n) SELECT id FROM sales":                                                             "name of board cannot be NULL",
		"INSERT INTO §bored SELECT shop, id FROM sales":                                                           `did you mean "board"?`,
		"SELECT id FROM sales; §SELECT id FROM refunds":                                                           "one bare SELECT",
		"SET §'table.exec.state.tll' = '1 h'; SELECT id FROM sales":                                               "table.exec.state.ttl",
		"SET 'table.local-time-zone' = §'Mars/Olympus'; SELECT id FROM sales":                                     "Mars/Olympus",
		"SELECT id FROM sales; SET §'table.exec.state.ttl' = '1 h'":                                               "before the first query",
		"CREATE FUNCTION §f AS 'a.B'":                                                                             "write f in Go",
		"CREATE VIEW §sales AS SELECT id FROM refunds":                                                            "already",
		"CREATE TABLE t (n BIGINT, WATERMARK FOR §n AS n) WITH ('connector' = 'blackhole')":                       "TO_TIMESTAMP_LTZ",
	} {
		before, after, _ := strings.Cut(query, "§")
		_, err := compile.Script("q.sql", shop+before+after, nil)
		place := fmt.Sprintf("q.sql:11:%d: ", len(before)+1)
		if err == nil || !strings.HasPrefix(err.Error(), place) || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[0], want) {
			t.Errorf("%s\ngot %v\nwant %s… %s", query, err, place, want)
		}
	}
}
