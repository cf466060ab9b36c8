package sql_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql"
	"github.com/weirstream/weir/tables"
)

const spending = `SELECT customer, SUM(amount) AS total FROM orders GROUP BY customer`

func numbers(name string) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64)
}

func expectRows[K, V comparable](t *testing.T, d *processortest.Driver, store *kstore.Definition[K, V], want map[K]V) {
	t.Helper()
	got := map[K]V{}
	for _, r := range processortest.Contents(d, store) {
		got[r.Key] = r.Value
	}
	if !maps.Equal(got, want) {
		t.Fatalf("%s has %v, want %v", store.Name(), got, want)
	}
}

// The query's own key is the rank, so a customer moves from row to row, and is in two for a moment.
func TestARankingByAnotherKeyIsJoinedAndGroupedInGo(t *testing.T) {
	script := compile(t, "top.sql", ordersTable+`SELECT customer, place FROM (
		SELECT *, ROW_NUMBER() OVER (ORDER BY total DESC, customer) AS place FROM (`+spending+`)) WHERE place <= 3`)
	places, byTown := numbers("places"), numbers("by-town")
	for seed := range uint64(6) {
		d := start(t, func(t *processor.Topology) {
			towns := textTopic("towns").Read(t).ToTable(kstore.Define("towns", codec.String, codec.String))
			placed := tables.Join("placed", tables.ByKey(sql.TableBy(t, script, "customer", places)), tables.ByKey(towns), codec.String,
				func(_ int64, town string) (string, error) { return town, nil })
			tables.Count(tables.GroupBy(placed, func(_ codec.Pair[string, string], town string) string { return town }), byTown)
		}, processortest.Partitions(3), processortest.Shuffled(seed))
		townOf := map[string]string{"a": "Oslo", "b": "Oslo", "c": "Lima", "d": "Lima", "e": "Pune"}
		for _, customer := range strings.Split("abcde", "") {
			processortest.Send(d, textTopic("towns"), line{Key: customer, Value: townOf[customer]})
		}
		random, totals := rand.New(rand.NewPCG(seed, 0)), map[string]int{}
		for round := range 12 {
			d.Together(func() {
				for range 3 {
					customer, amount := string(rune('a'+random.IntN(5))), random.IntN(20)-8
					totals[customer] += amount
					order(d, customer, amount, round)
				}
			})
			if round%5 == 4 {
				d.Crash()
			}
			wantPlaces, wantTowns := map[string]int64{}, map[string]int64{}
			for customer, total := range totals {
				place := int64(1)
				for other, theirs := range totals {
					if theirs > total || theirs == total && other < customer {
						place++
					}
				}
				if place <= 3 {
					wantPlaces[customer] = place
					wantTowns[townOf[customer]]++
				}
			}
			expectRows(t, d, places, wantPlaces)
			expectRows(t, d, byTown, wantTowns)
		}
	}
}

func TestOfRowsWithOneKeyTheLastStands(t *testing.T) {
	type key struct{ Total int64 }
	store := kstore.Define("by-total", codec.JSON[key](), codec.String)
	script := compile(t, "spent.sql", ordersTable+spending)
	d := start(t, func(t *processor.Topology) { sql.Table(t, script, store) }, processortest.Partitions(3))
	order(d, "ada", 5, 1)
	order(d, "bob", 5, 2)
	expectRows(t, d, store, map[key]string{{5}: "bob"})
	order(d, "bob", 1, 3)
	expectRows(t, d, store, map[key]string{{5}: "ada", {6}: "bob"})
}

func TestARowThatCannotBeReadIsLeftOutUntilItCan(t *testing.T) {
	script := compile(t, "spent.sql", ordersTable+`SELECT customer, NULLIF(SUM(amount), 0) AS total FROM orders GROUP BY customer`)
	store := numbers("spent")
	d := start(t, func(t *processor.Topology) { sql.Table(t, script, store) })
	order(d, "ada", 5, 1)
	order(d, "ada", -5, 2)
	expectRows(t, d, store, map[string]int64{})
	expectFailure(t, reasons(d), "the column total is NULL")
	order(d, "ada", 3, 3)
	expectRows(t, d, store, map[string]int64{"ada": 3})
}

func TestAnEditThatWouldLeaveStaleRowsIsRefused(t *testing.T) {
	define := func(query string) func(*processor.Topology) {
		script := compile(t, "spent.sql", ordersTable+query)
		return func(t *processor.Topology) { sql.Table(t, script, numbers("spent")) }
	}
	d := start(t, define(spending))
	order(d, "ada", 5, 1)
	d.Upgrade(define(`SELECT SUM(amount) AS renamed, customer FROM orders GROUP BY customer`))
	expectError(t, d.TryUpgrade(define(spending+` HAVING SUM(amount) > 9`)), "spent", "replay")
}

func TestAKeyThatCouldBeWrongIsRefused(t *testing.T) {
	for _, c := range []struct{ query, column, want string }{
		{"SELECT customer, amount FROM orders", "", "sql.TableBy"},
		{spending, "client", "there is no column client among customer, total"},
		{spending, "total", "the column total is BIGINT, which string cannot hold"},
		{"SELECT UUID() AS id, COUNT(*) FROM orders GROUP BY customer", "id", "leave it out of the key"},
		{"SELECT customer, COUNT(*), SUM(amount) FROM orders GROUP BY customer", "", "use a struct"},
	} {
		script := compile(t, "query.sql", ordersTable+c.query)
		expectError(t, refusal(func(t *processor.Topology) { sql.TableBy(t, script, c.column, numbers("rows")) }), c.want)
	}
}

func TestScriptsShareATopology(t *testing.T) {
	returns := strings.NewReplacer("orders", "returns")
	spent, returned := compile(t, "spent.sql", ordersTable+spending), compile(t, "returned.sql", returns.Replace(ordersTable+spending))
	latest := compile(t, "latest.sql", strings.ReplaceAll(ordersTable+"SELECT customer, amount FROM orders", "orders", "quotes"))
	d := start(t, func(t *processor.Topology) {
		sql.Table(t, spent, numbers("spent"))
		sql.Table(t, returned, numbers("returned"))
		sql.TableBy(t, latest, "customer", numbers("latest"))
	}, processortest.Partitions(2))
	for _, topic := range []string{"returns", "quotes", "quotes"} {
		processortest.Send(d, textTopic(topic), line{Value: `{"customer": "ada", "amount": 2, "placed_at": "2026-01-05 09:30:00"}`})
	}
	order(d, "ada", 5, 1)
	for store, want := range map[string]int64{"spent": 5, "returned": 2, "latest": 2} {
		expectRows(t, d, numbers(store), map[string]int64{"ada": want})
	}

	elsewhere := compile(t, "elsewhere.sql", strings.Replace(ordersTable, "shop.", "other.", 1)+spending)
	for want, second := range map[string]func(*processor.Topology){
		`already goes to "output"`:          returned.Build,
		"an app reads a topic once":         func(t *processor.Topology) { sql.Table(t, spent, numbers("again")) },
		`two scripts have a table "orders"`: func(t *processor.Topology) { sql.Table(t, elsewhere, numbers("again")) },
	} {
		expectError(t, refusal(func(t *processor.Topology) {
			spent.Build(t)
			second(t)
		}), want)
	}
}

func TestATableIsNeverQuietlyGivenAnotherTopic(t *testing.T) {
	script := compile(t, "spent.sql", ordersTable+spending)
	settings := config.Default("test")
	settings.Topics = map[string]string{"orders": "mine"}
	if err := sql.Configure(&settings, script.Build); err != nil || settings.Topic("orders") != "mine" {
		t.Errorf("the topics are %v, and the error %v", settings.Topics, err)
	}
	defer func() { expectError(t, fmt.Errorf("%v", recover()), "shop.orders", "sql.Configure") }()
	processortest.New(nil, script.Build)
}

func TestATableFollowsAJoinOfTopicsOfOtherSizes(t *testing.T) {
	script := compile(t, "towns.sql", ordersTable+`
		CREATE TABLE towns (name STRING, town STRING, PRIMARY KEY (name) NOT ENFORCED)
		WITH ('connector' = 'upsert-kafka', 'topic' = 'shop.towns', 'key.format' = 'raw', 'value.format' = 'json');
		SELECT customer, town FROM (`+spending+`) LEFT JOIN towns ON customer = name`)
	store := kstore.Define("homes", codec.String, codec.JSON[processor.Optional[string]]())
	d := start(t, func(t *processor.Topology) {
		homes := sql.TableBy(t, script, "customer", store)
		processor.JoinTable(textTopic("visits").Read(t), homes, func(_, _ string, town processor.Optional[string]) (string, error) {
			return town.Value, nil
		}).To(textTopic("out"))
	}, processortest.Partitions(3), processortest.Partitions(2, "towns", "visits"))
	order(d, "ada", 5, 1)
	order(d, "bob", 5, 2)
	processortest.Send(d, textTopic("towns"), line{Key: "ada", Value: `{"name": "ada", "town": "Oslo"}`}, line{Key: "cy", Value: `{"name": "cy"}`})
	expectRows(t, d, store, map[string]processor.Optional[string]{"ada": {Value: "Oslo", Present: true}, "bob": {}})
	processortest.Send(d, textTopic("visits"), line{Key: "ada", Value: "/"})
	if got := processortest.Read(d, textTopic("out")); len(got) != 1 || got[0].Value != "Oslo" {
		t.Errorf("got %v", got)
	}
}

func TestConfigureSaysWhereTheMistakeIs(t *testing.T) {
	good := compile(t, "good.sql", ordersTable+spending)
	bad := compile(t, "bad.sql", `CREATE TABLE t (id INT) WITH ('connector' = 'kafka', 'topic' = 't', 'format' = 'json',
'properties.bootstrap.servers' = 'elsewhere:9092');
SELECT * FROM t`)
	expectError(t, refusal(func(t *processor.Topology) {
		sql.Table(t, good, numbers("spent"))
		bad.Build(t)
	}), "bad.sql:2:34: another table has the brokers", "'elsewhere:9092');")
}
