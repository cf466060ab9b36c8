package connector

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

var toLetters = processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter })

func TestEventsAreReadAsFarAsTheyAreNeeded(t *testing.T) {
	from := open(t, "t", asEvents, nil, id, column("user", types.RowOf(name.Field, at.Field)))
	g := newRig(t, from, Reading{Paths: []format.Path{{1, 0}, {0}}, Row: types.RowOf(name.Field, id.Field)}, nil)
	g.send(keyless(`{"id":1,"user":{"name":"a","at":5}}`, `{"id":2}`, `{"id":`, `[{"id":3},{"id":3}]`, `[]`)...)
	g.send(message{NullValue: true})
	g.wantRows(`{"name":"a","id":1}`, `{"name":null,"id":2}`, `{"name":null,"id":3}`, `{"name":null,"id":3}`)
	equal(t, shown(processortest.Read(g.Driver, processortest.DeadLetters)), `- {"id":`)
	equal(t, []string{fmt.Sprint(g.Ignored())}, "map[no row:1 null value:1]")
}

func TestColumnsComeFromTheKeyOnlyIfTheValueLacksThem(t *testing.T) {
	from := open(t, "t", asEvents+" key.format=json key.fields=k_id key.fields-prefix=k_ value.fields-include=EXCEPT_KEY", nil, id, column("k_id", types.IntType))
	g := newRig(t, from, whole(from), nil)
	g.send(message{Key: `{"id":1}`, Value: `{"id":2}`}, message{NullKey: true, Value: `{"id":3}`})
	g.wantRows(`{"id":2,"k_id":1}`, `{"id":3,"k_id":null}`)

	from = open(t, "t", asEvents+" key.format=json key.fields=id", nil, id)
	g = newRig(t, from, whole(from), nil)
	g.send(message{Key: `{"id":1}`, Value: `{"id":2}`})
	g.wantRows(`{"id":2}`)
}

func TestUpsertsStayDirectUntilAKeyIsElsewhere(t *testing.T) {
	from := open(t, "t", asUpserts, byID, id, name)
	g := newRig(t, from, whole(from), nil, processortest.Partitions(4))
	for i := range 20 {
		g.send(message{Key: fmt.Sprintf(`{"id":%d}`, i), Value: fmt.Sprintf(`{"id":%d,"name":"a"}`, i)})
	}
	if queues := g.graph.TopicsWhere((*plan.Topic).IsQueue); len(queues) > 0 {
		t.Errorf("the records cross %q", queues[0].Name)
	}
	for i := 1; i < 20; i++ {
		g.send(message{Key: fmt.Sprintf(`{ "id" : %d }`, i), NullValue: true, Time: 1})
	}
	g.wantRows(`{"id":0,"name":"a"}`)
	if from.Topic(g.graph).Carrier == nil {
		t.Error("the input is not carried")
	}
}

func TestAnUpsertThatCannotBeReadStopsTheApp(t *testing.T) {
	from := open(t, "t", asUpserts, byID, id, name)
	for want, m := range map[string]message{
		"has no key":         {NullKey: true, Value: `{"id":1}`},
		`disagree on "id"`:   {Key: `{"id":2}`, Value: `{"id":1}`},
		"decoding the key":   {Key: `{}`, NullValue: true},
		"decoding the value": {Key: `{"id":1}`, Value: `{`},
	} {
		g := newRig(t, from, whole(from), nil)
		g.send(m)
		g.wantStop(want)
	}
}

func TestMetadataIsOfWhereARecordWasFirstRead(t *testing.T) {
	from := open(t, "t", asUpserts, byID, id, at, metadata("topic", types.StringType), metadata("partition", types.BigIntType), metadata("offset", types.StringType),
		metadata("timestamp", types.Sized(types.Timestamp, 3)), metadata("headers", headersType))
	// A record fails in its carrier, or at its home, which is the second to read it.
	for failAt, want := range [][]string{nil, {"input:t"}, {"carried:t"}} {
		r, readers := whole(from), 0
		timeOf := r.Time()
		r.Time = func() func(types.Row) (int64, error) {
			count := sync.OnceFunc(func() { readers++ })
			return func(row types.Row) (int64, error) {
				if r.Row.Layout.Slots[0].Get(row).N == 2 {
					count()
					if failAt > 0 && readers >= failAt {
						return 0, errors.New("not yet")
					}
				}
				return timeOf(row)
			}
		}
		g := newRig(t, from, r, nil, processortest.Partitions(2), toLetters)
		for partition := range 2 { // one of them is a stray
			processortest.SendTo(g.Driver, asText(from), partition, message{Key: `{"id":1}`, NullValue: true})
		}
		processortest.SendTo(g.Driver, asText(from), 1, message{Key: `{"id":2}`, Value: `{"id":2,"at":5}`, Time: 1500, Headers: []processor.Header{{Key: "h", Value: []byte("v")}}})
		var steps []string
		for _, m := range processortest.Read(g.Driver, processortest.DeadLetters) {
			steps = append(steps, letter.Parse(&record.Raw{Headers: m.Headers}).Step)
		}
		equal(t, steps, want...)
		failAt = 0
		g.Resend()
		g.wantRows(fmt.Sprintf(`{"id":2,"at":5,"topic":%q,"partition":1,"offset":"1","timestamp":"1970-01-01 00:00:01.5","headers":{"h":"dg=="}}`, from.Topic(g.graph).Kafka))
	}
}

func TestChangesGoByThePrimaryKey(t *testing.T) {
	from := open(t, "t", asChanges, byID, id, name)
	g := newRig(t, from, whole(from), nil, processortest.Partitions(3))
	insert := event("c", "null", `{"id":1,"name":"a"}`)
	processortest.SendTo(g.Driver, asText(from), 2, keyless(
		insert, insert,
		event("r", "null", `{"id":2,"name":"b"}`),
		event("c", "null", `{"id":3,"name":"c"}`),
		event("u", "null", `{"id":1,"name":"A"}`),
		event("u", `{"id":2,"name":"b"}`, `{"id":4,"name":"b"}`),
		event("d", `{"id":3}`, "null"),
		event("d", `{"id":3}`, "null"),
	)...)
	g.send(message{Key: `{"id":1}`, NullValue: true})
	g.wantRows(`{"id":1,"name":"A"}`, `{"id":4,"name":"b"}`)
}

func TestAChangeThatCannotBeFollowedStopsTheApp(t *testing.T) {
	for _, c := range []struct {
		key         []int
		event, want string
	}{
		{byID, event("t", "null", "null"), "truncated"},
		{byID, event("u", "null", `{"id":1,"name":"__debezium_unavailable_value"}`), `long value of "name"`},
		{byID, event("d", `{"name":"a"}`, "null"), "lacks the primary key"},
		{nil, event("u", "null", `{"id":1}`), "declare a PRIMARY KEY"},
		{nil, event("d", `{"id":1}`, "null"), "does not have"},
		{nil, `{`, "decoding the value"},
	} {
		from := open(t, "t", asChanges, c.key, id, name)
		g := newRig(t, from, whole(from), nil)
		g.send(keyless(event("c", "null", `{"id":1,"name":"a"}`), c.event)...)
		g.wantStop(c.want)
	}
}

func TestATableWithNoKeyIsABag(t *testing.T) {
	from := open(t, "t", asChanges, nil, id, name)
	g := newRig(t, from, Reading{Paths: []format.Path{{1}}, Row: types.RowOf(name.Field)}, nil, processortest.Partitions(3))
	const a, b = `{"id":1,"name":"a"}`, `{"id":null,"name":"b"}`
	processortest.SendTo(g.Driver, asText(from), 0, keyless(event("c", "null", a), event("c", "null", a), event("c", "null", a), event("u", a, b))...)
	g.wantRows(`{"name":"a"}`, `{"name":"a"}`, `{"name":"b"}`)
	g.Crash()
	processortest.SendTo(g.Driver, asText(from), 0, keyless(event("d", b, "null"), event("d", a, "null"))...)
	g.wantRows(`{"name":"a"}`)
	if !from.Topic(g.graph).IsReference() {
		t.Error("the topic would not be read from its start")
	}
}

func TestADeletionHasTheTimeOfItsRow(t *testing.T) {
	from := open(t, "t", asChanges, byID, id, at)
	var times []string
	timers := processor.NewTimerSet("timers", format.Identities, processor.EventTime) // so that there is a watermark
	d := processortest.New(t, func(topology *processor.Topology) {
		processor.Process(from.Read(topology, whole(from)).Local(), "note", func(*processor.Context, processor.Emit[types.Key, types.Row]) (processor.Handler[types.Key, types.Row], error) {
			return func(r keyedRow) error {
				times = append(times, strconv.FormatInt(r.Time, 10))
				return nil
			}, nil
		}, timers)
	})
	processortest.Send(d, asText(from), keyless(
		event("c", "null", `{"id":1,"at":10}`),
		event("u", `{"id":1,"at":10}`, `{"id":2,"at":30}`),
		event("d", `{"id":2,"at":20}`, "null"),
		event("d", `{"id":3}`, "null"),
		event("d", `{"id":4,"at":0}`, "null"), // as Debezium fills a column that cannot be NULL
	)...)
	equal(t, times, "10", "10", "30", "20", "30", "30")
}

func TestARecordCostsOneAllocationToReadAndNoneToWrite(t *testing.T) {
	const row = `{"id":1,"name":"a name that is too long for the stack","at":5}`
	for options, key := range map[string][]int{asEvents: nil, asUpserts: byID} {
		table := open(t, "t", options, key, id, name, at)
		r, raw := whole(table), &record.Raw{Key: []byte(`{"id":1}`), Value: []byte(row)}
		d, e := newDecoder(table, r), newEncoder(table, "out", nil)
		var err error
		if got := testing.AllocsPerRun(20, func() { err = d.decode(raw, nil) }); got > 1 || err != nil {
			t.Fatalf("%s: %v allocations to read (%v)", options, got, err)
		}
		values := r.Row.Layout.Unpack(nil, d.rows[0].Value)
		if got := testing.AllocsPerRun(20, func() { _, err = e.encode(nil, values) }); got > 0 || err != nil {
			t.Errorf("%s: %v allocations to write (%v)", options, got, err)
		}
	}
}
