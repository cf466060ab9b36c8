package windows

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// The first release let a left record go 101 ms after its time, where 201 are needed now.
func TestAJoinMissesNoMatchOverTheFirstReleasesState(t *testing.T) {
	type text = processor.Record[string, string]
	topic := func(name string) processor.Topic[string, string] {
		return processor.NewTopic(name, codec.String, codec.String)
	}
	d := processortest.New(t, func(t *processor.Topology) {
		store := kstore.Define("l", placeCodec{}, cellCodec(codec.String),
			kstore.Layout("a side of a join, before 0s, after 100ms, grace 0s, emitting the unmatched: false"))
		set := processor.NewTimerSet("l-timers", joinTimerCodec{}, processor.EventTime)
		processor.Process(topic("left").Read(t).Merge(topic("right").Read(t)), "join", func(c *processor.Context, _ processor.Emit[string, string]) (processor.Handler[string, string], error) {
			kept := store.Open(c)
			timers := set.Open(c, func(e joinTimer, _ int64) error {
				kept.Delete(e.place)
				return nil
			})
			return func(r text) error {
				var record cell[string]
				record.value, record.time, record.filled = r.Value, r.Time, true
				where := place{moment: moment{r.Key, r.Time}}
				kept.Put(where, record)
				timers.Set(joinTimer{expireLeft, where}, r.Time+101)
				return nil
			}, nil
		}, store, holding("l", plan.ByJoinSide, false, codec.String, codec.String), set)
	})
	processortest.Send(d, topic("left"), text{Key: "k", Value: "gone", Time: 1000}, text{Key: "k", Value: "kept", Time: 1090})
	inherited := int64(1110)
	d.AdvanceWatermark(inherited)

	var graph *plan.Graph
	d.Upgrade(func(t *processor.Topology) {
		results, _ := Join(topic("left").Read(t), topic("right").Read(t), kstore.Define("l", codec.String, codec.String), kstore.Define("r", codec.String, codec.String),
			Within{After: 100 * time.Millisecond}, func(_, l, r string) (string, error) { return l + "+" + r, nil })
		results.To(topic("out"))
		graph = plan.GraphOf(t)
	})
	graph.Store("l").Inherited = &inherited
	d.Restart()
	processortest.Send(d, topic("right"), text{Key: "k", Value: "unsure", Time: 1100})
	d.AdvanceWatermark(1200)
	processortest.Send(d, topic("right"), text{Key: "k", Value: "sure", Time: 1110})
	d.Drain()

	var got []string
	for _, r := range slices.Concat(processortest.Read(d, topic("out")), processortest.Read(d, processortest.Late)) {
		got = append(got, r.Value)
	}
	if fmt.Sprint(got) != "[kept+sure unsure]" || d.StoredEntries() != 0 {
		t.Errorf("the results and the late records are %v, and %d entries are left", got, d.StoredEntries())
	}
}
