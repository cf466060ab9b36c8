package compile_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// each joins copies of a pattern, in which # is their number, from 1, and @ the one before.
func each(n int, pattern, between string) string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(i)).Replace(pattern)
	}
	return strings.Join(texts, between)
}

func nested(n int, before, inmost, after string) string {
	return strings.Repeat(before, n) + inmost + strings.Repeat(after, n)
}

// layers returns views that each read the one before, and a query of the last.
func layers(n int, query string) string {
	return "CREATE VIEW v0 AS SELECT k, a FROM c;" + each(n, "CREATE VIEW v# AS "+query+";", "") + fmt.Sprint("SELECT * FROM v", n)
}

// If the work doubled with each level of these, the test would never end.
func TestLargeScriptsAreCompiledOrRefused(t *testing.T) {
	wide := "CREATE TABLE w (" + each(1000, "c# INT", ",") + ") WITH ('connector' = 'kafka', 'topic' = 'w', 'format' = 'debezium-json');"
	for _, c := range []struct{ name, text, refusal string }{
		{"views that double by union", layers(100, "SELECT * FROM v@ UNION ALL SELECT * FROM v@"), "operators"},
		{"views that double by join", layers(100, "SELECT x.k, y.a FROM v@ x JOIN v@ y ON x.k = y.a"), "operators"},
		{"views that double a column", layers(500, "SELECT k, a + a AS a FROM v@"), ""},
		{"views that double a column and filter it", layers(300, "SELECT k, COALESCE(a, a) AS a FROM v@ WHERE a > #"), ""},
		{"views that double a row", layers(100, "SELECT k, ROW(a, a) AS a FROM v@"), "type has"},
		{"views of cubes", layers(20, "SELECT k, a FROM v@ GROUP BY CUBE (k, a)"), "operators"},
		{"a doubled column under a window", "CREATE VIEW v0 AS SELECT a, window_start x, window_end y FROM TUMBLE(TABLE e, DESCRIPTOR(t), INTERVAL '1' DAY);" +
			each(100, "CREATE VIEW v# AS SELECT a + a AS a, x, y FROM v@;", "") + "SELECT SUM(a) FROM v100 GROUP BY x, y", ""},
		{"nested INs", nested(190, "SELECT a FROM c WHERE k IN (", "SELECT a FROM c", ")"), ""},
		{"nested NOT INs", nested(190, "SELECT a FROM c WHERE k NOT IN (", "SELECT a FROM c", ")"), "operators"},
		{"nested values", nested(190, "SELECT (", "SELECT a FROM c", ") FROM c"), ""},
		{"nested operands of IN", "SELECT " + nested(90, "(", "(a > 0)", " IN (SELECT k > 0 FROM c))") + " FROM c", ""},
		{"nested NULLIFs", "SELECT " + nested(190, "NULLIF(", "a", ", k)") + " FROM c", "parts"},
		{"joins", "SELECT c0.k FROM c c0 " + each(300, "JOIN c c# ON c#.k = c@.a", " "), ""},
		{"unions", each(1000, "SELECT k + # FROM c", " UNION ALL "), "operators"},
		{"distinct unions", each(1000, "SELECT k + # FROM c", " UNION "), "operators"},
		{"a long IN", "SELECT k FROM c WHERE a IN (" + each(50_000, "#", ",") + ")", ""},
		{"a long GROUP BY", "SELECT COUNT(*) FROM c GROUP BY " + each(5000, "a + #", ","), "up to 1000"},
		{"a long ORDER BY", "SELECT k FROM c ORDER BY " + each(5000, "a + #", ",") + " LIMIT 1", "up to 1000"},
		{"a long ON", "SELECT c.k FROM c JOIN u ON " + each(5000, "c.a + # = u.a", " AND "), "too large"},
		{"many OVERs", "SELECT COALESCE(" + each(2000, "SUM(a + #) OVER (ORDER BY t)", ",") + ") FROM e", "up to 1000"},
		{"many INSERTs", each(2001, "INSERT INTO o SELECT k, a FROM u WHERE a > 0", ";"), "operators"},
		{"many columns", wide + "SELECT DISTINCT * FROM w EXCEPT SELECT * FROM w WHERE c1 > 0", ""},
		{"many aggregates", wide + "SELECT " + each(1000, "SUM(c#)", ",") + " FROM w", ""},
		{"many columns of one name", "SELECT " + each(1000, "a", ",") + " FROM c", ""},
		{"wide unions", wide + each(900, "SELECT * FROM w WHERE c1 > #", " UNION ALL "), "too large"},
	} {
		t.Run(c.name, func(t *testing.T) {
			err := build(t, smallTables+c.text)
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("got %.200v, want %q", err, c.refusal)
			}
		})
	}
}
