package tables_test

import (
	"errors"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func counting(t *processor.Topology) { write(tables.Count(groupsOf(t), numberStore("counts"))) }

func TestMistakesAreRefusedWhenTheTopologyIsBuilt(t *testing.T) {
	for want, define := range map[string]func(*processor.Topology){
		"give the TTL to the store of that table's ToTable": func(t *processor.Topology) {
			tables.Count(groupsOf(t), numberStore("counts", kstore.TTL(time.Hour)))
		},
		`the store "kept" has a TTL`: func(t *processor.Topology) {
			tables.Store(tableOf(t, "rows"), textStore("kept", kstore.TTL(time.Hour)))
		},
		"give each a store of its own": func(t *processor.Topology) {
			rows := textStore("rows")
			tables.Store(textTopic("rows").Read(t).ToTable(rows), rows)
		},
		"give it a function to subtract them": func(t *processor.Topology) { tables.Aggregate(groupsOf(t), textStore("all"), concatenate, nil) },
		"from 1 to 1000":                      func(t *processor.Topology) { tables.TopN(groupsOf(t), topStore(), 0) },
		"must be partitioned by key": func(t *processor.Topology) {
			tables.SemiJoin("j", onGroup(textTopic("rows").Read(t).Local().ToTable(textStore("rows"))), onGroup(tableOf(t, "others")))
		},
		"give it one with tables.Store": func(t *processor.Topology) {
			rows := tableOf(t, "rows")
			processor.JoinTables(rows, tables.Filter(rows, isActive), func(_, l, r string) (string, error) { return concatenate(l, r) })
		},
		"use tables.Filter": func(t *processor.Topology) {
			tableOf(t, "rows").Changes().Filter(isActive).ToTable(textStore("active"))
		},
		"would count every version": func(t *processor.Topology) {
			tables.Count(tables.GroupStream(tableOf(t, "rows").Changes(), codec.String, codec.String, groupOf), numberStore("counts"))
		},
	} {
		t.Run(want, func(t *testing.T) { expectError(t, processortest.New(t, counting).TryUpgrade(define), want) })
	}
}

func TestGroupsNeedExactlyOnce(t *testing.T) {
	d := processortest.New(t, counting)
	expectError(t, d.TryUpgrade(counting, processortest.Settings(func(s *config.Settings) { s.Guarantee = config.AtLeastOnce })), "--guarantee exactly-once")
}

func TestAnUpgradeMayNotLeaveADerivedTableShortOfRows(t *testing.T) {
	summing := func(filtered bool, sum func(grouped, *kstore.Definition[string, int64], func(_, _ string) int64) processor.Table[string, int64]) func(*processor.Topology) {
		return func(t *processor.Topology) {
			rows := tableOf(t, "rows")
			if filtered {
				rows = tables.Filter(rows, isActive)
			}
			write(sum(tables.GroupBy(rows, groupOf), numberStore("sums"), numberOf))
		}
	}
	d := processortest.New(t, summing(true, tables.Sum))
	send(d, "rows", "x=off:1") // which leaves the sums empty
	expectError(t, d.TryUpgrade(summing(false, tables.Sum)), "would lack rows", "replay")
	expectError(t, d.TryUpgrade(counting), "would lack rows")
	send(d, "rows", "y=on:2")
	expectError(t, d.TryUpgrade(summing(true, tables.Max)), "sums of integers", "maxima of integers")

	d.Upgrade(func(t *processor.Topology) {
		sums := tables.Sum(tables.GroupBy(tables.Filter(tableOf(t, "rows"), isActive), groupOf), numberStore("sums"), numberOf)
		write(sums)
		tables.Filter(sums, func(_ string, sum int64) bool { return sum > 0 }).Changes().To(processor.NewTopic("positive", codec.String, codec.Int64))
	})
	send(d, "rows", "z=on:3")
	expectWritten(t, d, "on=2", "on=5")
}

func TestAnUpgradeMayNotChangeHowRowsAreMade(t *testing.T) {
	type (
		topology = *processor.Topology
		stream   = processor.Stream[string, string]
	)
	join := func(_, left, right string) (string, error) { return concatenate(left, right) }
	leftJoin := func(_, left string, _ processor.Optional[string]) (string, error) { return left, nil }
	rows := func(t topology, filtered bool) textTable {
		if filtered {
			return tables.Filter(tableOf(t, "rows"), isActive)
		}
		return tableOf(t, "rows")
	}
	keep := func(s stream) { s.ToTable(textStore("kept")) }
	for name, version := range map[string]func(t topology, changed bool){
		"a filter before an output": func(t topology, changed bool) { write(rows(t, changed)) },
		"a filter before ToTable":   func(t topology, changed bool) { keep(rows(t, changed).Changes()) },
		"a filter before a join": func(t topology, changed bool) {
			keep(processor.JoinTables(rows(t, changed), tableOf(t, "others"), join))
		},
		"the kind of a join": func(t topology, changed bool) {
			if changed {
				keep(processor.JoinTables(tableOf(t, "rows"), tableOf(t, "others"), join))
			} else {
				keep(processor.LeftJoinTables(tableOf(t, "rows"), tableOf(t, "others"), leftJoin))
			}
		},
		"another table": func(t topology, changed bool) {
			source := map[bool]textTable{false: tableOf(t, "rows"), true: tableOf(t, "others")}[changed]
			tables.Count(tables.GroupBy(source, groupOf), numberStore("counts"))
		},
		"events for rows": func(t topology, changed bool) {
			groups := map[bool]func(topology) grouped{false: groupsOf, true: eventsOf}[changed]
			tables.TopN(groups(t), topStore(), 1)
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t topology) { version(t, false) })
			send(d, "rows", "x=off")
			d.Upgrade(func(t topology) { version(t, false) })
			expectError(t, d.TryUpgrade(func(t topology) { version(t, true) }), "was made from", "replay")
		})
	}
}

func TestAFieldThatIsNotStoredCountsTheSameAfterARestart(t *testing.T) {
	type row struct {
		Stored int64
		Cached int64 `json:"-" weir:"cache"`
	}
	d := processortest.New(t, func(t *processor.Topology) {
		rows := processor.MapValues(textTopic("rows").Read(t), func(key, text string) (row, error) { return row{numberOf(key, text), 100}, nil }).
			ToTable(kstore.Define("rows", codec.String, codec.JSON[row]()))
		all := tables.GroupBy(rows, func(string, row) string { return "all" })
		write(tables.Sum(all, numberStore("sums"), func(_ string, r row) int64 { return r.Stored + r.Cached }))
	})
	send(d, "rows", "x=:1")
	d.Restart()
	send(d, "rows", "x=:2")
	expectWritten(t, d, "all=1", "all=2")
}

func TestARowIsWithdrawnThoughItsStructHasGainedAField(t *testing.T) {
	type before struct{ Group string }
	type after struct{ Group, Note string }
	version := func(join func(textTable) processor.Table[string, int64]) func(*processor.Topology) {
		return func(t *processor.Topology) { write(join(tableOf(t, "rows"))) }
	}
	d := processortest.New(t, version(func(rows textTable) processor.Table[string, int64] {
		return countJoined(rows, func(group string) before { return before{group} })
	}))
	send(d, "rows", "x=a", "y=a")
	d.Upgrade(version(func(rows textTable) processor.Table[string, int64] {
		return countJoined(rows, func(group string) after { return after{Group: group} })
	}))
	send(d, "rows", "x")
	send(d, "rows", "y")
	expectWritten(t, d, "all=2", "all=1", "all")
}

func countJoined[V any](rows textTable, wrap func(string) V) processor.Table[string, int64] {
	wrapped := tables.MapValues(rows, codec.JSON[V](), func(_, row string) (V, error) { return wrap(row), nil })
	matched := tables.SemiJoin("matched", tables.ByKey(wrapped), tables.ByKey(rows))
	return tables.Count(tables.GroupBy(matched, func(string, V) string { return "all" }), numberStore("counts"))
}

// panicking lets stopOf catch a failure that the driver takes for the test's.
type panicking struct{ *testing.T }

func (panicking) Fatal(args ...any) { panic(args[0]) }

func stopOf(run func()) (err error) {
	defer func() { err, _ = recover().(error) }()
	run()
	return nil
}

func TestAFunctionThatHasChangedStopsTheApp(t *testing.T) {
	group := "a"
	d := processortest.New(panicking{t}, func(t *processor.Topology) {
		tables.Count(tables.GroupBy(tableOf(t, "rows"), func(_, _ string) string { return group }), numberStore("counts"))
	})
	send(d, "rows", "x=")
	group = "b"
	expectError(t, stopOf(func() { send(d, "rows", "x") }), "never added", "replay")
}

func TestOnlyItsOwnStepMayWriteATableThatOthersFollow(t *testing.T) {
	d := processortest.New(panicking{t}, func(t *processor.Topology) {
		shared := numberStore("counts")
		counts := processor.Count(textTopic("rows").Read(t), shared).ToTable(shared)
		tables.Count(tables.GroupBy(counts, func(string, int64) string { return "all" }), numberStore("keys"))
	})
	expectError(t, stopOf(func() { send(d, "rows", "x=") }), "a store of its own")
}

var withLetters = processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter })

func failingOn(bad *string) func(_, row string) (string, error) {
	return func(_, row string) (string, error) {
		if row == *bad {
			return "", errors.New("not mended")
		}
		return row, nil
	}
}

func TestAChangeThatFailsBesideItsTableIsALetter(t *testing.T) {
	bad := "a:2"
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.Sum(tables.GroupBy(tables.MapValues(tableOf(t, "rows"), codec.String, failingOn(&bad)), groupOf), numberStore("sums"), numberOf))
	}, withLetters)
	send(d, "rows", "x=a:1", "x=a:2", "y=a:10")
	bad = ""
	d.Resend()
	expectWritten(t, d, "a=11", "a=12")
}

func TestAChangeThatFailsBehindARepartitionStopsTheAppAndLosesNothing(t *testing.T) {
	bad := "a:2"
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.Join("both", onGroup(tableOf(t, "rows")), onGroup(tableOf(t, "others")), codec.String, failingOn(&bad)))
	}, withLetters)
	send(d, "rows", "x=a")
	send(d, "others", "p=a:2")
	expectError(t, d.Err(), "row {x p}: not mended", "no error policy can set it aside")
	bad = ""
	d.Restart()
	expectWritten(t, d, "{x p}=a:2")
}
