package compile_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/physical"
)

func built(t *testing.T, query string) (*physical.Plan, *plan.Graph) {
	t.Helper()
	compiled, err := compile.Script("q.sql", shop+query, nil)
	if err != nil {
		t.Fatal(err)
	}
	graph, err := plan.Build(func(t *processor.Topology) { compiled.Build(t, physical.Options{}) })
	if err != nil {
		t.Fatal(err)
	}
	return compiled, graph
}

func TestFiltersAndPruningComeBeforeState(t *testing.T) {
	compiled, _ := built(t, "SELECT town, SUM(amount) AS total FROM sales s, shops p WHERE s.shop = p.shop AND staff > 2 AND 10 / amount > 1 GROUP BY town")
	const want = `Query for output, whose rows change
  group by (town) for (sum_amount) [output-totals-by-town]
    where 10 / amount > 1
      inner join on (shop) = (shop) [output-join-on-shop]
        read sales (amount, shop, ts)
        where staff > 2
          read shops (shop, staff, town) [shops-rows]

Columns of output
  town STRING
  total INT

`
	if got := compiled.Describe(); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestOnlyWhatIsNeededIsRepartitioned(t *testing.T) {
	const counts = "(SELECT shop, COUNT(*) AS n FROM sales GROUP BY shop)"
	for query, want := range map[string]string{
		"SELECT id FROM sales UNION ALL SELECT amount FROM sales":                           "",
		"INSERT INTO board SELECT * FROM " + counts:                                         "board-totals-by-shop",
		"INSERT INTO board SELECT UPPER(shop), n FROM " + counts:                            "board-latest board-totals-by-shop",
		"SELECT n FROM " + counts + " UNION ALL SELECT n + 1 FROM " + counts:                "output-totals-by-shop",
		"SELECT r.id, COUNT(*) FROM sales s JOIN refunds r ON s.id = r.id GROUP BY r.id":    "output-join-on-id-left output-join-on-id-right",
		"SELECT r.id, COUNT(*) FROM sales s LEFT JOIN refunds r USING (id) GROUP BY r.id":   "output-join-on-id-left output-join-on-id-right output-totals-by-id",
		"INSERT INTO board SELECT * FROM " + counts + "; SELECT shop, 2 * n FROM " + counts: "board-totals-by-shop",
	} {
		_, graph := built(t, query)
		var names []string
		for _, topic := range graph.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.Repartition }) {
			names = append(names, topic.Name)
		}
		if slices.Sort(names); strings.Join(names, " ") != want {
			t.Errorf("%s\nhas the repartitions %q, want %q", query, names, want)
		}
	}
}

func TestRowsThatOnlyAppendAreKnownTo(t *testing.T) {
	const minute = "(SELECT * FROM TUMBLE(TABLE %s, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
	sales, refunds := strings.Replace(minute, "%s", "sales", 1), strings.Replace(minute, "%s", "refunds", 1)
	for query, bound := range map[string]string{
		"SELECT DISTINCT shop, id FROM sales":                                                                           "unbounded",
		"SELECT shop, id FROM sales WHERE id IN (SELECT id FROM refunds)":                                               "unbounded",
		"SELECT shop, r.id FROM sales s LEFT JOIN refunds r ON s.id = r.id WHERE r.amount > 0":                          "unbounded",
		"SELECT shop, r.id FROM sales s, refunds r WHERE s.id = r.id AND r.ts BETWEEN s.ts AND s.ts + INTERVAL '1' DAY": "bounded by the watermark",
		"SELECT shop, COUNT(DISTINCT id) FROM sales GROUP BY shop, HOP(ts, INTERVAL '1' HOUR, INTERVAL '2' HOUR)":       "bounded by the open windows",
		"SELECT shop, id FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY pt) AS n FROM sales) WHERE n = 1":  "unbounded",
		"SELECT shop, id FROM " + sales + " s WHERE NOT EXISTS (SELECT * FROM " + refunds +
			" r WHERE r.id = s.id AND r.window_start = s.window_start AND r.window_end = s.window_end)": "bounded",
	} {
		_, graph := built(t, "INSERT INTO log "+query)
		for _, store := range graph.Stores {
			if store.Whole && !strings.HasPrefix(store.Bound, bound) {
				t.Errorf("%s\nhas the store %s, %q; want %s", query, store.Name, store.Bound, bound)
			}
		}
	}
}
