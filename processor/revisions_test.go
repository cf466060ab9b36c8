package processor_test

import (
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func summingByRegion(versions func(processor.Stream[string, int64]) processor.Stream[string, int64]) version {
	return func(t *processor.Topology) {
		byRegion := processor.KeyBy(versions(processor.Count(input.Read(t), counts)), func(customer string, _ int64) string { return customer[:1] })
		processor.Aggregate(byRegion, kstore.Define("sums", codec.String, codec.Int64), processor.Sum).To(totals)
	}
}

func TestRunningResultsAreAggregatedOnlyIfEveryVersionIsMeant(t *testing.T) {
	table := kstore.Define("table", codec.String, codec.Int64)
	for _, steps := range []func(processor.Stream[string, int64]) processor.Stream[string, int64]{
		func(s processor.Stream[string, int64]) processor.Stream[string, int64] { return s },
		func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
			return s.Repartition("moved", codec.String, codec.Int64).Latest(codec.String)
		},
		func(s processor.Stream[string, int64]) processor.Stream[string, int64] {
			return s.EveryVersion().ToTable(table).Changes()
		},
	} {
		expectMentions(t, refusal(t, summingByRegion(steps)), "would count every version", "tables.GroupBy", "EveryVersion")
	}
	d := processortest.New(t, summingByRegion(processor.Stream[string, int64].EveryVersion))
	processortest.Send(d, input, text{Key: "n1"}, text{Key: "n1"}, text{Key: "n1"})
	expect(t, processortest.Read(d, totals), "n=6")
}
