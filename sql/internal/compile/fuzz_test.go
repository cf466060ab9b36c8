package compile_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/physical"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// smallTables come before each text, so that few mutations are spent on them.
const smallTables = `
CREATE TABLE e (a INT, b BIGINT, s STRING, l ARRAY<INT>, r ROW<x INT, y STRING>, t TIMESTAMP(3), p AS PROCTIME(), WATERMARK FOR t AS t)
  WITH ('connector' = 'kafka', 'topic' = 'e', 'format' = 'json');
CREATE TABLE u (k INT, a INT, d DECIMAL(6, 2), m MAP<STRING, INT>, t TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR t AS t)
  WITH ('connector' = 'upsert-kafka', 'topic' = 'u', 'key.format' = 'json', 'value.format' = 'json');
CREATE TABLE c (k INT, a INT) WITH ('connector' = 'kafka', 'topic' = 'c', 'format' = 'debezium-json');
CREATE TABLE o (k INT, a BIGINT, PRIMARY KEY (k) NOT ENFORCED) WITH ('connector' = 'upsert-kafka', 'topic' = 'o', 'key.format' = 'json', 'value.format' = 'json');
`

var fuzzSeeds = []string{
	"SELECT *, r.*, CASE WHEN a IN (1, 2) THEN s || 'x' END, CAST(b AS DECIMAL(9, 1)) / 3, l[1] FROM e WHERE s LIKE 'a%' AND NOT a IS NULL",
	"SELECT a, GROUPING(a, k), COUNT(DISTINCT d) FILTER (WHERE k > 0), MIN(t), COLLECT(k) FROM u GROUP BY CUBE (a, k) HAVING SUM(d) > 1",
	"SELECT s, LISTAGG(r.y), FIRST_VALUE(a), AVG(b) FROM e GROUP BY 1 ORDER BY 2 DESC, 3 LIMIT 3 OFFSET 1",
	"SELECT k, e.s FROM c FULL JOIN u USING (k) RIGHT JOIN e ON e.a + 1 = u.a AND b < d, (VALUES (1, 'x'), (2, NULL)) v (n, w)",
	"SELECT a, (SELECT COUNT(*) FROM c WHERE c.a < u.a) FROM u WHERE k NOT IN (SELECT a FROM e) OR EXISTS (SELECT 1 FROM c WHERE c.k = u.k)",
	"SELECT a FROM u GROUP BY a HAVING (a, MAX(k)) IN (SELECT a, k FROM c) AND a = (SELECT k FROM c WHERE c.a = u.a)",
	"WITH w (x) AS (SELECT a FROM e UNION SELECT NULL FROM c) SELECT x FROM w INTERSECT SELECT k FROM u EXCEPT (SELECT DISTINCT x FROM w)",
	"SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY a ORDER BY d DESC NULLS FIRST, k) n FROM u) WHERE n <= 3",
	"SELECT * FROM (SELECT a, t, ROW_NUMBER() OVER (PARTITION BY a ORDER BY p) n FROM e) WHERE n = 1 ORDER BY t",
	"SELECT x, n FROM e LEFT JOIN UNNEST(l) WITH ORDINALITY v (x, n) ON TRUE UNION ALL SELECT k, y FROM u, UNNEST(m) v (x, y)",
	"SELECT window_end, COUNT(DISTINCT a) FROM HOP(TABLE e, DESCRIPTOR(t), INTERVAL '1' MINUTE, INTERVAL '1' HOUR) GROUP BY window_start, window_end",
	"SELECT a, SUM(b) FROM TABLE(SESSION(TABLE e PARTITION BY a, DESCRIPTOR(t), INTERVAL '9' SECOND)) WHERE b > 0 GROUP BY a, window_start, window_end",
	"SELECT TUMBLE_END(p, INTERVAL '1' DAY), MAX(s) FROM e GROUP BY TUMBLE(p, INTERVAL '1' DAY), a",
	"CREATE VIEW w AS SELECT a, window_start x, window_end y FROM CUMULATE(TABLE e, DESCRIPTOR(t), INTERVAL '1' HOUR, INTERVAL '1' DAY);" +
		"SELECT * FROM w WHERE NOT EXISTS (SELECT 1 FROM w v WHERE v.x = w.x AND v.y = w.y AND v.a > w.a)",
	"SELECT e.a, f.s FROM e LEFT JOIN e f ON e.a = f.b AND f.t BETWEEN e.t AND e.t + INTERVAL '5' SECOND",
	"SELECT s, d FROM e JOIN u FOR SYSTEM_TIME AS OF e.t ON b = k UNION ALL SELECT s, d FROM e LEFT JOIN u FOR SYSTEM_TIME AS OF e.p ON e.a = k",
	"SELECT SUM(a) OVER w, LAG(s, 2) OVER w, RANK() OVER (ORDER BY t) FROM e WINDOW w AS (PARTITION BY b ORDER BY t ROWS 3 PRECEDING)",
	"SET 'table.exec.state.ttl' = '1 h'; INSERT INTO o SELECT a, COUNT(*) FROM e GROUP BY a, s; INSERT INTO c (k) SELECT k FROM u",
	"EXECUTE STATEMENT SET BEGIN INSERT INTO o SELECT k, a FROM u; INSERT INTO o SELECT k, a FROM c; END",
	"CREATE TABLE z (i BIGINT, h STRING METADATA FROM 'topic' VIRTUAL, t AS TO_TIMESTAMP_LTZ(i, 3), WATERMARK FOR t AS t - INTERVAL '1' SECOND)" +
		" WITH ('connector' = 'kafka', 'topic' = 'z', 'format' = 'csv'); INSERT INTO z SELECT b FROM e; SELECT JSON_VALUE(h, '$.a'), t FROM z",
}

func FuzzCompile(f *testing.F) {
	for _, text := range fuzzSeeds {
		if _, err := compile.Script("seed.sql", smallTables+text, nil); err != nil {
			f.Error(err)
		}
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { _ = build(t, smallTables+text) })
}

// build returns a script's mistake. The topology must take any script that has none.
func build(t *testing.T, text string) error {
	t.Helper()
	compiled, err := compile.Script("query.sql", text, nil)
	if err != nil {
		mistake, isPlaced := errors.AsType[*syntax.Error](err)
		if isPlaced && (mistake.Pos < 0 || int(mistake.Pos) > len(text)) || !isPlaced && !strings.Contains(err.Error(), "has no query") {
			t.Fatalf("the error has no place in the text: %v", err)
		}
		return err
	}
	if compiled.Describe() == "" {
		t.Error("it has no description")
	}
	if _, err := plan.Build(func(topology *processor.Topology) { compiled.Build(topology, physical.Options{}) }); err != nil {
		t.Fatalf("it compiles, but %v", err)
	}
	return nil
}
