package tables_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

// A row's value is a group, a colon and a number.
type (
	textTable = processor.Table[string, string]
	textRow   = processor.Record[string, string]
	grouped   = tables.Groups[string, string, string]
)

func textTopic(name string) processor.Topic[string, string] {
	return processor.NewTopic(name, codec.String, codec.String)
}

func textStore(name string, with ...kstore.Option) *kstore.Definition[string, string] {
	return kstore.Define(name, codec.String, codec.String, with...)
}

func numberStore(name string, with ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, with...)
}

func tableOf(t *processor.Topology, name string, with ...kstore.Option) textTable {
	return textTopic(name).Read(t).ToTable(textStore(name, with...))
}

func groupOf(_, row string) string {
	group, _, _ := strings.Cut(row, ":")
	return group
}

func numberOf(_, row string) int64 {
	_, text, _ := strings.Cut(row, ":")
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

func groupsOf(t *processor.Topology) grouped { return tables.GroupBy(tableOf(t, "rows"), groupOf) }

func eventsOf(t *processor.Topology) grouped {
	return tables.GroupStream(textTopic("rows").Read(t), codec.String, codec.String, groupOf)
}

func onGroup(t textTable) tables.Side[string, string, string] {
	return tables.On(t, codec.String, func(key, row string) (string, bool) { return groupOf(key, row), groupOf(key, row) != "" })
}

// printed writes whatever it is given as text.
func printed[T any]() codec.Codec[T] {
	return codec.Func(func(dst []byte, v T) ([]byte, error) { return fmt.Append(dst, v), nil }, nil)
}

func write[K, V any](t processor.Table[K, V]) {
	t.Changes().To(processor.NewTopic("out", printed[K](), printed[V]()).StampEventTime())
}

// send takes key=value, key=value@time, or a key alone for a tombstone.
func send(d *processortest.Driver, topic string, changes ...string) {
	records := make([]textRow, len(changes))
	for i, change := range changes {
		change, at, _ := strings.Cut(change, "@")
		key, value, has := strings.Cut(change, "=")
		time, _ := strconv.ParseInt(at, 10, 64)
		records[i] = textRow{Key: key, Value: value, NullValue: !has, Time: time}
	}
	processortest.Send(d, textTopic(topic), records...)
}

func written(d *processortest.Driver) (changes []string) {
	for _, r := range processortest.Read(d, textTopic("out")) {
		change := r.Key
		if !r.NullValue {
			change += "=" + r.Value
		}
		if r.Time != 0 {
			change += fmt.Sprint("@", r.Time)
		}
		changes = append(changes, change)
	}
	return changes
}

// expectWritten compares each key's changes in order, and the keys in any.
func expectWritten(t *testing.T, d *processortest.Driver, want ...string) {
	t.Helper()
	keyOf := func(change string) string { return change[:strings.IndexAny(change+"=", "=@")] }
	got := written(d)
	for _, changes := range [][]string{got, want} {
		slices.SortStableFunc(changes, func(a, b string) int { return strings.Compare(keyOf(a), keyOf(b)) })
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("the error is %v, and should have %q", err, part)
		}
	}
}
