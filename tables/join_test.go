package tables_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func concatenate(left, right string) (string, error) { return left + "+" + right, nil }

func joined(t *processor.Topology) processor.Table[codec.Pair[string, string], string] {
	return tables.Join("both", onGroup(tableOf(t, "rows")), onGroup(tableOf(t, "others")), codec.String, concatenate)
}

func TestAJoinIsManyToMany(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { write(joined(t)) }, processortest.Partitions(3))
	send(d, "rows", "x=a:1@1", "y=a:2@5", "z=:3")
	send(d, "others", "p=a:7@3", "q=a:8@3", "r=:9")
	expectWritten(t, d, "{x p}=a:1+a:7@3", "{x q}=a:1+a:8@3", "{y p}=a:2+a:7@5", "{y q}=a:2+a:8@5")
	send(d, "rows", "x=a:4@6", "y=a:2@6")
	expectWritten(t, d, "{x p}=a:4+a:7@6", "{x q}=a:4+a:8@6")
	send(d, "others", "p=b:7@7")
	expectWritten(t, d, "{x p}@7", "{y p}@7")
}

func TestAPairThatMovesToAnotherTaskIsNotErasedByItsOldOne(t *testing.T) {
	for seed := range uint64(40) {
		d := processortest.New(t, func(t *processor.Topology) { write(joined(t)) }, processortest.Partitions(4), processortest.Shuffled(seed))
		for _, group := range []string{"a", "b", "c", "d", "e"} {
			d.Together(func() {
				send(d, "rows", "x="+group)
				send(d, "others", "p="+group)
			})
			if got := written(d); got[len(got)-1] != "{x p}="+group+"+"+group {
				t.Fatalf("seed %d: %q", seed, got)
			}
		}
		if n := d.StoredEntries(); n != 5 { // two rows, a join key, a result and its time
			t.Fatalf("seed %d: %d entries are stored", seed, n)
		}
	}
}

func TestAnAntiJoinFollowsTheFirstPartnerAndTheLast(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.AntiJoin("lonely", onGroup(tableOf(t, "rows")), onGroup(tableOf(t, "others"))))
	})
	send(d, "rows", "x=a", "y=")
	expectWritten(t, d, "x=a", "y=")
	for _, change := range []string{"p=a", "q=a", "r=", "p", "q"} {
		send(d, "others", change)
	}
	expectWritten(t, d, "x", "x=a")
}

func TestARowWithMorePartnersThanAStepMayWriteTakesSeveral(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { write(joined(t)) },
		processortest.Partitions(1), processortest.Settings(func(s *config.Settings) { s.Memory = 32 << 20 }))
	var rows []string
	for n := range 6000 {
		rows = append(rows, fmt.Sprint("x", n, "=a"))
	}
	send(d, "rows", rows...)
	large := "a:" + strings.Repeat("0", 1000)
	d.Together(func() {
		send(d, "others", "p="+large+"@1")
		send(d, "rows", "x5999@2")
	})
	last := map[string]bool{}
	for _, r := range processortest.Read(d, textTopic("out")) {
		last[r.Key] = !r.NullValue
	}
	delete(last, "{x5999 p}")
	if len(last) != 5999 || slices.Contains(slices.Collect(maps.Values(last)), false) {
		t.Errorf("%d pairs were written", len(last))
	}
}

func TestViewsJoinByKeyAndByForeignKey(t *testing.T) {
	join := func(_, left, right string) (string, error) { return concatenate(left, right) }
	for name, byKey := range map[string]func(left, right textTable) processor.Stream[string, string]{
		"key": func(left, right textTable) processor.Stream[string, string] {
			return processor.JoinTables(left, right, join)
		},
		"foreign key": func(left, right textTable) processor.Stream[string, string] {
			return processor.JoinForeignKey("fk", left, right, func(key, _ string) (string, bool) { return key, true }, join)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				byKey(tables.Filter(tableOf(t, "rows"), isActive), tables.Filter(tableOf(t, "others"), isActive)).To(textTopic("out").StampEventTime())
			})
			send(d, "rows", "a=on", "b=off")
			send(d, "others", "a=on", "b=on")
			send(d, "others", "a=off", "b=off")
			expectWritten(t, d, "a=on+on", "a")
		})
	}
}

func TestATableJoinedToWhatIsMadeOfItWritesNoSpareTombstone(t *testing.T) {
	join := func(_, left, right string) (string, error) { return concatenate(left, right) }
	for name, c := range map[string]struct {
		made func(textTable) textTable
		want []string
	}{
		"itself":   {func(rows textTable) textTable { return rows }, []string{"a=on+on", "a", "b=off+off", "b"}},
		"its part": {func(rows textTable) textTable { return tables.Store(tables.Filter(rows, isActive), textStore("made")) }, []string{"a=on+on", "a"}},
		"its join": {func(rows textTable) textTable {
			return processor.JoinTables(rows, tables.Store(tables.Filter(rows, isActive), textStore("active")), join).ToTable(textStore("made"))
		}, []string{"a=on+on+on", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				rows := tableOf(t, "rows")
				processor.JoinTables(rows, c.made(rows), join).To(textTopic("out").StampEventTime())
			})
			send(d, "rows", "a=on", "b=off", "a", "b")
			expectWritten(t, d, c.want...)
		})
	}
}

// A row's change waits for the one before to come back, through a stage whose other input is quiet.
func TestATableThatMeetsItsOwnSumsInOrderDoesNotWaitForEver(t *testing.T) {
	for seed := range uint64(10) {
		d := processortest.New(t, func(t *processor.Topology) {
			rows := tableOf(t, "rows")
			known := tables.SemiJoin("known", onGroup(rows), tables.ByKey(tableOf(t, "others")))
			parent := func(key, _ string) (string, bool) { return key[:1], true }
			withParents := processor.JoinForeignKey("fk", rows, known, parent, func(_, row, _ string) (string, error) { return row, nil })
			counts := tables.Count(tables.GroupBy(withParents.ToTable(textStore("with-parents")), groupOf), numberStore("counts"))
			joined := processor.JoinTables(rows, counts, func(_, _ string, n int64) (int64, error) { return n, nil })
			processor.Count(joined.EveryVersion(), numberStore("versions"))
			write(tables.Store(joined.ToTable(numberStore("joined")), numberStore("changed")))
		}, processortest.Partitions(1+int(seed%3)), processortest.Shuffled(seed))
		send(d, "others", "a=")
		send(d, "rows", "a=a@1", "a1=a@2", "a2=a@3", "a3=a@4")
		if got := written(d); len(got) == 0 || got[len(got)-1] != "a=4@4" {
			t.Fatalf("seed %d: %q", seed, got)
		}
	}
}
