package processor_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func TestAggregateSurvivesRestartsAndLostDisks(t *testing.T) {
	d := processortest.New(t, wordCount, processortest.Partitions(3))
	processortest.Send(d, input, lines("a b a", "c a")...)
	expectAnyOrder(t, processortest.Read(d, totals), "a=3", "b=1", "c=1")
	d.Restart()
	processortest.Send(d, input, lines("b")...)
	d.Crash()
	processortest.Send(d, input, lines("a")...)
	expect(t, processortest.Read(d, totals), "b=2", "a=4")
	expectAnyOrder(t, processortest.Contents(d, counts), "a=4", "b=2", "c=1")
}

func TestAddingAFilterKeepsTheState(t *testing.T) {
	d := processortest.New(t, wordCount, processortest.Partitions(2))
	processortest.Send(d, input, lines("a b")...)
	d.Upgrade(func(t *processor.Topology) {
		kept := words(input.Read(t)).Filter(func(word string, _ int64) bool { return word != "b" })
		processor.Aggregate(kept, counts, processor.Sum).To(totals)
	})
	processortest.Send(d, input, lines("a b")...)
	expectAnyOrder(t, processortest.Contents(d, counts), "a=2", "b=1")
}

func TestATotalThatExpiresByEventTimeIsNotCombinedAcrossThat(t *testing.T) {
	recent := kstore.Define("recent", codec.String, codec.Int64, kstore.EventTTL(50*time.Millisecond))
	d := processortest.New(t, func(t *processor.Topology) { processor.Aggregate(words(input.Read(t)), recent, processor.Sum) })
	d.Together(func() {
		processortest.Send(d, input, text{Value: "a", Time: 100}, text{Value: "a", Time: 120}, text{Value: "b", Time: 200}, text{Value: "a a a", Time: 300})
	})
	expect(t, processortest.Contents(d, recent), "a=3")
}
