package tables_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

const unavailable = "__debezium_unavailable_value"

type note struct{ Group, Text string }

// capturing writes the captured rows to "out", and counts them by group.
func capturing(t *processor.Topology) {
	notes := tables.Capture(t, "notes", debezium.JSON[string, note]())
	rows := tables.MapValues(notes, textStore("").Values(), func(_ string, n note) (string, error) { return n.Group + ":" + n.Text, nil })
	write(rows)
	tables.Count(tables.GroupBy(rows, groupOf), numberStore("counts"))
}

// A loggedChange is one in a database's log. A truncate has no key.
type loggedChange struct {
	op, key string
	row     note
	lsn     int
}

// recordsAt returns what the connector writes for the change.
func (c loggedChange) recordsAt(seen time.Duration) []textRow {
	envelope := map[string]json.RawMessage{
		"op": []byte(strconv.Quote(c.op)), "source": fmt.Appendf(nil, `{"connector":"postgresql","lsn":%d}`, c.lsn), "ts_ms": fmt.Append(nil, 1e12+seen.Milliseconds()),
	}
	if c.op != "d" && c.op != "t" {
		envelope["after"] = fmt.Appendf(nil, `{"id":%q,"group":%q,"text":%q}`, c.key, c.row.Group, c.row.Text)
	}
	value, _ := json.Marshal(envelope)
	records := []textRow{{Key: fmt.Sprintf(`{"id":%q}`, c.key), NullKey: c.op == "t", Value: string(value)}}
	if c.op == "d" {
		records = append(records, textRow{Key: records[0].Key, NullValue: true})
	}
	return records
}

func capture(d *processortest.Driver, changes ...loggedChange) {
	var records []textRow
	for _, c := range changes {
		records = append(records, c.recordsAt(0)...)
	}
	processortest.Send(d, textTopic("notes"), records...)
}

// expectMirror compares the output's last rows, and the counts, with a database's table.
func expectMirror(t *testing.T, d *processortest.Driver, table map[string]note) {
	t.Helper()
	got, want, counts := map[string]string{}, map[string]string{}, map[string]int64{}
	for _, r := range processortest.Read(d, textTopic("out")) {
		got[r.Key] = r.Value
		if r.NullValue {
			delete(got, r.Key)
		}
	}
	for key, row := range table {
		want[key] = row.Group + ":" + row.Text
		counts[row.Group]++
	}
	counted := map[string]int64{}
	for _, r := range processortest.Contents(d, numberStore("counts")) {
		counted[r.Key] = r.Value
	}
	if err := d.Err(); err != nil || !maps.Equal(got, want) || !maps.Equal(counted, counts) {
		t.Fatalf("got %.500s and %v, want %.500s and %v; error %v", fmt.Sprint(got), counted, fmt.Sprint(want), counts, err)
	}
}

func randomLog(random *rand.Rand) (log []loggedChange, table map[string]note) {
	table = map[string]note{}
	for lsn := 1; lsn <= 120; lsn++ {
		c := loggedChange{op: "c", key: strconv.Itoa(random.IntN(8)), row: note{"g" + strconv.Itoa(random.IntN(3)), strconv.Itoa(lsn)}, lsn: lsn}
		old, exists := table[c.key]
		switch choice := random.IntN(30); {
		case choice == 0:
			c.op = "t"
			clear(table)
		case !exists:
			table[c.key] = c.row
		case choice < 10:
			c.op = "d"
			delete(table, c.key)
		case choice < 20:
			c.op, table[c.key] = "u", note{c.row.Group, old.Text}
			c.row.Text = unavailable
		default:
			c.op, table[c.key] = "u", c.row
		}
		log = append(log, c)
	}
	return log, table
}

// The connector crashes and repeats itself, and each partition arrives at a pace of its own.
func TestACapturedTableEqualsItsDatabase(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			log, table := randomLog(random)
			partitions := make([][]textRow, 1+seed%4)
			var seen time.Duration
			for next := 0; next < len(log); next++ {
				seen += time.Millisecond
				in := random.IntN(len(partitions))
				if c := log[next]; c.op != "t" {
					in = int(c.key[0]) % len(partitions)
				}
				partitions[in] = append(partitions[in], log[next].recordsAt(seen)...)
				if random.IntN(40) == 0 {
					next, seen = max(next-random.IntN(25), 0), seen+[]time.Duration{time.Second, time.Hour}[random.IntN(2)]
				}
			}
			d := processortest.New(t, capturing, processortest.Partitions(len(partitions)), processortest.TinyCaches())
			for slices.ContainsFunc(partitions, func(left []textRow) bool { return len(left) > 0 }) {
				in := random.IntN(len(partitions))
				some := min(random.IntN(20), len(partitions[in]))
				processortest.SendTo(d, textTopic("notes"), in, partitions[in][:some]...)
				partitions[in] = partitions[in][some:]
				if random.IntN(10) == 0 {
					d.Crash()
				}
			}
			expectMirror(t, d, table)
		})
	}
}

func TestATruncateOfMoreRowsThanOneStepMayWrite(t *testing.T) {
	d := processortest.New(t, capturing, processortest.Partitions(2), processortest.Settings(func(s *config.Settings) { s.Memory = 32 << 20 }))
	var log []loggedChange
	for n := range 6000 {
		log = append(log, loggedChange{"r", strconv.Itoa(n) + strings.Repeat("k", 1000), note{"a", "old"}, 1})
	}
	capture(d, log...)
	capture(d, loggedChange{op: "t", lsn: 2}, loggedChange{"c", "7", note{"b", "new"}, 3})
	expectMirror(t, d, map[string]note{"7": {"b", "new"}})
}

func TestALogThatBeginsAgainIsNotTakenForOneBeforeATruncate(t *testing.T) {
	d := processortest.New(t, capturing)
	capture(d, loggedChange{op: "t", lsn: 900})
	processortest.Send(d, textTopic("notes"), loggedChange{"r", "1", note{"a", "moved"}, 5}.recordsAt(time.Hour)...)
	expectMirror(t, d, map[string]note{"1": {"a", "moved"}})
}

func TestAChangeThatCannotBeAppliedStopsTheApp(t *testing.T) {
	keyless, keyed := loggedChange{op: "c", key: "1"}.recordsAt(0)[0], loggedChange{op: "t", key: "1"}.recordsAt(0)[0]
	keyless.NullKey, keyed.NullKey = true, false
	for fix, r := range map[string]textRow{
		"message.key.columns":   keyless,
		"leave its key null":    keyed,
		"REPLICA IDENTITY FULL": loggedChange{"c", "2", note{"a", unavailable}, 1}.recordsAt(0)[0],
	} {
		d := processortest.New(t, capturing)
		processortest.Send(d, textTopic("notes"), r)
		expectError(t, d.Err(), fix)
	}
}

func capturingAs[V any](t *processor.Topology) {
	tables.Capture(t, "notes", debezium.JSON[string, V]())
}

func TestACapturedRowGainsOnlyFieldsThatCanBeNil(t *testing.T) {
	d := processortest.New(t, capturingAs[struct{ Group string }])
	capture(d, loggedChange{"c", "1", note{"a", "text"}, 1})
	expectError(t, d.TryUpgrade(capturingAs[note]), "rows without Text", "make it a pointer")
	d.Upgrade(capturingAs[struct {
		Group string
		Text  *string
	}])
}
