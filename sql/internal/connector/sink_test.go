package connector

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/types"
)

var pair = types.RowOf(id.Field, name.Field)

func rowWith(id int64, name string) types.Row {
	return pair.Layout.Pack(types.Value{N: id}, types.Value{S: name})
}

// write has a table take changes as they are.
func write(t *testing.T, to *Table, changes ...change) *rig {
	t.Helper()
	g := &rig{t: t, from: open(t, "from", "connector=kafka topic=from format=json", nil, id), to: to, result: to.NewResult()}
	g.Driver = processortest.New(t, func(topology *processor.Topology) {
		g.graph = plan.GraphOf(topology)
		rows := rowsOf(topology, g.from, whole(g.from))
		rows.Source, rows.Outlet = "rows", relation.Outlet{Node: relation.Step(g.graph, "script", func(op *task.Op) func(change) {
			next := relation.Next[types.Key, types.Row](op, "", false)
			return func(change) {
				for _, c := range changes {
					next(c)
				}
			}
		}, rows.Outlet)}
		to.Write(rows)
	})
	g.send(keyless("{}")...)
	return g
}

var script = []change{
	{New: rowWith(1, "a"), Has: true},
	{Old: rowWith(1, "a"), Had: true, New: rowWith(1, "a"), Has: true},
	{Old: rowWith(1, "a"), Had: true, New: rowWith(1, "b"), Has: true},
	{Old: rowWith(1, "b"), Had: true, New: rowWith(2, "b"), Has: true},
	{Old: rowWith(2, "b"), Had: true, Expired: true},
}

func TestUpsertsAreWrittenWithTombstones(t *testing.T) {
	for _, to := range []*Table{open(t, "to", asUpserts, byID, id, name), Output(pair, byID, true)} {
		g := write(t, to, script...)
		equal(t, shown(g.written()), `{"id":1} {"id":1,"name":"a"}`, `{"id":1} {"id":1,"name":"b"}`, `{"id":1} -`, `{"id":2} {"id":2,"name":"b"}`)
		g.wantRows(`{"id":2,"name":"b"}`)
		if !to.Topic(g.graph).MirrorsTable() {
			t.Error("a replay would leave the old rows")
		}
	}
}

func TestChangesAreWrittenAsEvents(t *testing.T) {
	const a, b, moved = `{"id":1,"name":"a"}`, `{"id":1,"name":"b"}`, `{"id":2,"name":"b"}`
	g := write(t, open(t, "to", asChanges, byID, id, name), script...)
	equal(t, shown(g.written()), `{"id":1} `+event("c", "null", a), `{"id":1} `+event("u", a, b), `{"id":1} `+event("d", b, "null"), `{"id":2} `+event("c", "null", moved))
	g.wantRows(moved)
	if topic := g.to.Topic(g.graph); topic.MirrorsTable() || !topic.TakesChanges() {
		t.Error("a replay would write tombstones, which no reader heeds, or would not warn")
	}

	g = write(t, open(t, "to", asChanges, nil, id, name), append(script, script[0], script[0])...)
	g.wantRows(moved, a, a)
}

func TestAnOutputWithNoKeyKeepsDuplicates(t *testing.T) {
	row := rowWith(1, "a")
	g := write(t, Output(pair, nil, true),
		change{Key: "k", Version: 1, New: row, Has: true}, change{Key: "k", Version: 2, New: row, Has: true}, change{Key: "j", Version: 1, New: row, Has: true},
		change{Key: "k", Version: 1, Old: row, Had: true})
	g.wantRows(`{"id":1,"name":"a"}`, `{"id":1,"name":"a"}`)
}

func TestAnOutputOfOneRowHasAnEmptyKey(t *testing.T) {
	g := write(t, Output(pair, []int{}, true), script...)
	g.wantRows(`{"id":2,"name":"b"}`)
}

func TestTheKeyAndMetadataAreWritten(t *testing.T) {
	columns := []Column{id, name, metadata("timestamp", instant), metadata("headers", headersType)}
	from := open(t, "from", asEvents, nil, columns...)
	offset := metadata("offset", types.BigIntType)
	offset.Virtual = true
	to := open(t, "to", "connector=kafka topic=out format=csv key.format=raw key.fields=name value.fields-include=EXCEPT_KEY", nil, append([]Column{offset}, columns...)...)
	g := newRig(t, from, whole(from), to)
	g.send(message{Value: `{"id":1,"name":"a"}`, Time: 2000, Headers: []processor.Header{{Key: "h", Value: []byte("v")}, {Key: "null"}}})
	got := g.written()
	equal(t, append(shown(got), fmt.Sprint(got[0].Time, got[0].Headers)), "a 1", "2000 [{h [118]} {null []}]")
	g.wantRows(`{"id":1,"name":"a","timestamp":"1970-01-01 00:00:02Z","headers":{"h":"dg==","null":null}}`)
	if to.Topic(g.graph).MirrorsTable() {
		t.Error("a replay would write tombstones among events")
	}
}

func TestRecordsGoToTheirPartitions(t *testing.T) {
	from, partition := open(t, "from", asEvents, nil, name), metadata("partition", types.IntType)
	for options, want := range map[string][]int{
		// Kafka's own tests give murmur2 as -973932308 for "21", -790332482 for "foobar" and 479470107 for "abc".
		"key.format=raw key.fields=name":                        {0, 2, 3},
		"key.format=raw key.fields=name sink.partitioner=fixed": {1, 1, 1},
		"sink.partitioner=round-robin":                          {2, 3, 0},
		"":                                                      {1, 1, 1},
	} {
		const middle = "connector=kafka topic=middle format=json "
		to, back := open(t, "to", middle+options, nil, name), open(t, "back", middle, nil, name, partition)
		g := &rig{t: t, to: Output(whole(back).Row, nil, false)}
		g.result, g.Driver = g.to.NewResult(), processortest.New(t, func(topology *processor.Topology) {
			to.Write(rowsOf(topology, from, whole(from)))
			g.to.Write(rowsOf(topology, back, whole(back)))
		}, processortest.Partitions(4))
		var rows []string
		for i, key := range []string{"21", "foobar", "abc"} {
			processortest.SendTo(g.Driver, asText(from), 1, keyless(fmt.Sprintf(`{"name":%q}`, key))...)
			rows = append(rows, fmt.Sprintf(`{"name":%q,"partition":%d}`, key, want[i]))
		}
		g.wantRows(rows...)
	}
}

func TestANullIsNotWrittenToAFieldThatForbidsIt(t *testing.T) {
	loose, strict := types.RowOf(id.Field), types.RowOf(types.Field{Name: "id", Type: types.IntType, NotNull: true})
	for _, c := range []struct {
		around    func(*types.Type) *types.Type
		good, bad string
		want      string
	}{
		{func(row *types.Type) *types.Type { return row }, `{"id":1}`, `{}`, "field c.id: it is NULL"},
		{types.ArrayOf, `[{"id":1},null]`, `[{"id":1},{}]`, "field c[2].id: it is NULL"},
		{func(row *types.Type) *types.Type { return types.MapOf(types.StringType, row) }, `{"k":{"id":1}}`, `{"k":{}}`, "field c[1].id: it is NULL"},
	} {
		from, to := open(t, "from", asEvents, nil, column("c", c.around(loose))), open(t, "to", "connector=kafka topic=out format=json", nil, column("c", c.around(strict)))
		g := newRig(t, from, whole(from), to, toLetters)
		g.send(keyless(`{"c":null}`, `{"c":`+c.good+`}`, `{"c":`+c.bad+`}`)...)
		equal(t, shown(g.written()), `- {"c":null}`, `- {"c":`+c.good+`}`)
		for _, m := range processortest.Read(g.Driver, processortest.DeadLetters) {
			wantError(t, fmt.Errorf("%s", m.Headers), c.want)
		}
	}
}
