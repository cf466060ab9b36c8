package tables_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

func isActive(_, row string) bool { return strings.HasPrefix(row, "on") }

func TestAFilterWithdrawsOnlyWhatItHadPassed(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { write(tables.Filter(tableOf(t, "rows"), isActive)) })
	send(d, "rows", "a=on", "b=off", "a=on", "a=off", "b=off:2", "b", "a", "c")
	expectWritten(t, d, "a=on", "a")
}

func TestARowMovesBetweenGroupsAndAnEmptyGroupIsDeleted(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { write(tables.Sum(groupsOf(t), numberStore("sums"), numberOf)) }, processortest.Partitions(3))
	send(d, "rows", "x=a:5")
	expectWritten(t, d, "a=5")
	send(d, "rows", "y=a:2")
	send(d, "rows", "x=b:5")
	expectWritten(t, d, "a=7", "a=2", "b=5")
	send(d, "rows", "x")
	send(d, "rows", "y=a:2")
	send(d, "rows", "z=c:1", "z")
	expectWritten(t, d, "b")
	send(d, "rows", "y")
	if n := d.StoredEntries(); n != 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestCountsAreSummedByRegionWhereverCommitsFall(t *testing.T) {
	for seed := range uint64(10) {
		sums := numberStore("sums")
		d := processortest.New(t, func(t *processor.Topology) {
			counts := processor.Count(textTopic("rows").Read(t), numberStore("counts")).ToTable(numberStore("latest"))
			regions := tables.GroupBy(counts, func(customer string, _ int64) string { return customer[:1] })
			tables.Sum(regions, sums, func(_ string, n int64) int64 { return n })
		}, processortest.Partitions(2), processortest.Shuffled(seed))
		for range 3 {
			send(d, "rows", "n1=", "n2=", "n1=", "s1=", "n1=")
		}
		got := map[string]int64{}
		for _, r := range processortest.Contents(d, sums) {
			got[r.Key] = r.Value
		}
		if fmt.Sprint(got) != "map[n:12 s:3]" {
			t.Fatalf("seed %d: %v", seed, got)
		}
	}
}

func TestASumOfFloatsComesBackToZero(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.Sum(groupsOf(t), kstore.Define("sums", codec.String, codec.Float64), func(_, row string) float64 {
			f, _ := strconv.ParseFloat(row[2:], 64)
			return f
		}))
	})
	for _, change := range []string{"z=a:0", "x=a:0.1", "y=a:1e20", "y", "x"} {
		send(d, "rows", change)
	}
	expectWritten(t, d, "a=0", "a=0.1", "a=1e+20", "a=0.1", "a=0")
}

func topStore(with ...kstore.Option) *kstore.Definition[string, []tables.Row[string, string]] {
	return kstore.Define("top", codec.String, codec.JSON[[]tables.Row[string, string]](), with...)
}

func TestATopNRefillsFromALargeGroup(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.TopN(groupsOf(t), topStore(), 2, tables.Descending(numberOf)))
	}, processortest.TinyCaches())
	var all []string
	for n := range 300 {
		all = append(all, fmt.Sprintf("k%d=a:%d", n, n-150))
	}
	send(d, "rows", all...)
	written(d)
	for n := 299; n > 1; n-- {
		send(d, "rows", fmt.Sprint("k", n))
		expectWritten(t, d, fmt.Sprintf("a=[{k%d a:%d} {k%d a:%d}]", n-1, n-151, n-2, n-152))
	}
}

func TestStringsAndFloatsAreRankedByValue(t *testing.T) {
	byText := tables.Descending(groupOf)
	byFloat := tables.Ascending(func(key, row string) float64 { return float64(numberOf(key, row)) / 2 })
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.TopN(tables.GroupBy(tableOf(t, "rows"), func(_, _ string) string { return "" }), topStore(), 9, byText, byFloat))
	}, processortest.Partitions(1))
	send(d, "rows", "1=a:1", "2=ab:0", "3=a:-3", "4=a\x00:0", "5=a:-1", "6=:0", "55=a:-1")
	expectWritten(t, d, "=[{2 ab:0} {4 a\x00:0} {3 a:-3} {5 a:-1} {55 a:-1} {1 a:1} {6 :0}]")
}

func TestEventsKeepOnlyWhatCanStillWin(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.TopN(eventsOf(t), topStore(), 3, tables.Descending(numberOf)))
	}, processortest.Partitions(1))
	for n := range 200 {
		send(d, "rows", fmt.Sprint("k=a:", n), fmt.Sprint("k=a:", n))
	}
	if got := written(d); got[len(got)-1] != "a=[{k a:199} {k a:199} {k a:198}]" || d.StoredEntries() != 2 {
		t.Errorf("the last is %s, with %d entries stored", got[len(got)-1], d.StoredEntries())
	}
}

func TestAResultsTimeNeverGoesBack(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) { write(tables.Max(groupsOf(t), numberStore("max"), numberOf)) })
	for _, change := range []string{"x=a:1@50", "y=a:2@20", "y@30", "x@40"} {
		send(d, "rows", change)
	}
	expectWritten(t, d, "a=1@50", "a=2@50", "a=1@50", "a@50")
}

func TestALocalTableMayHaveAKeyInEachTask(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		write(tables.Min(tables.GroupBy(textTopic("rows").Read(t).Local().ToTable(textStore("rows")), groupOf), numberStore("min"), numberOf))
	}, processortest.Partitions(2))
	for partition := range 2 {
		processortest.SendTo(d, textTopic("rows"), partition, textRow{Key: "x", Value: "a:1"})
	}
	for partition := range 2 {
		processortest.SendTo(d, textTopic("rows"), partition, textRow{Key: "x", Value: fmt.Sprint("a:", 5+partition)})
	}
	expectWritten(t, d, "a=1", "a=5")
}

func TestAStreamLooksUpADerivedTableAtItsOwnTime(t *testing.T) {
	for seed := range uint64(10) {
		d := processortest.New(t, func(t *processor.Topology) {
			large := tables.Filter(tables.Sum(groupsOf(t), numberStore("sums"), numberOf), func(_ string, n int64) bool { return n > 1 })
			processor.LeftJoinTable(textTopic("asks").Read(t), large, func(_, _ string, sum processor.Optional[int64]) (string, error) {
				return fmt.Sprint(sum.Value), nil
			}).To(textTopic("out").StampEventTime())
		}, processortest.Partitions(3), processortest.Shuffled(seed))
		d.Together(func() {
			send(d, "asks", "a=@15", "a=@25", "a=@35", "a=@45")
			send(d, "rows", "x=a:1@10", "y=a:2@20", "x=a:5@30", "y=b:2@40")
		})
		expectWritten(t, d, "a=0@15", "a=3@25", "a=7@35", "a=5@45")
	}
}
