package processor_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type version = func(*processor.Topology)

func expectRefusal(t *testing.T, err error, phrases ...string) {
	t.Helper()
	expectMentions(t, fmt.Sprint(err), phrases...)
}

func abandon(names ...string) processortest.Option {
	return processortest.Settings(func(s *config.Settings) { s.Abandon = names })
}

func countingIn(store *kstore.Definition[string, int64]) version {
	return func(t *processor.Topology) { processor.Count(input.Read(t), store).To(totals) }
}

func TestAStoreKeepsItsCodecsAndItsName(t *testing.T) {
	own := codec.Func(codec.String.Append, codec.String.Decode)
	d := processortest.New(t, countingIn(counts))
	d.Upgrade(countingIn(kstore.Define("counts", codec.String, codec.Varint))) // it is empty
	d.Upgrade(countingIn(counts))
	processortest.Send(d, input, text{Key: "k"}, text{Key: "k"}, text{Key: "k"})
	for refusal, store := range map[string]*kstore.Definition[string, int64]{
		"keys encoded as bytes, but this version has json(string)":    kstore.Define("counts", codec.JSON[string](), codec.Int64),
		"keys encoded as bytes, but this version has unnamed(string)": kstore.Define("counts", own, codec.Int64),
		"values encoded as int64, but this version has varint":        kstore.Define("counts", codec.String, codec.Varint),
		"--abandon counts": kstore.Define("totals", codec.String, codec.Int64),
	} {
		expectRefusal(t, d.TryUpgrade(countingIn(store)), refusal, "replay")
	}
	d.Upgrade(countingIn(kstore.Define("counts", codec.Named("bytes", own), codec.Int64)))
	processortest.Send(d, input, text{Key: "k"})
	d.Upgrade(countingIn(kstore.Define("totals", codec.String, codec.Int64)), abandon("counts"))
	processortest.Send(d, input, text{Key: "k"})
	expect(t, processortest.Read(d, totals), "k=3", "k=4", "k=1")
}

func keeping[V any](value V) version {
	return func(t *processor.Topology) {
		processor.Fold(input.Read(t), kstore.Define("kept", codec.String, codec.JSON[V]()), func(V, string) (V, error) { return value, nil })
	}
}

func TestAStoredStructMayGainOrLoseFieldsButNotBoth(t *testing.T) {
	type (
		first   struct{ Count int32 }
		grown   struct{ Count, Sum int64 }
		renamed struct {
			Count int64
			Total int64
		}
		retagged struct {
			Number int64 `json:"count"`
		}
		retyped struct{ Count string }
	)
	d := processortest.New(t, keeping([]first{{1}}))
	processortest.Send(d, input, text{Key: "k"})
	d.Upgrade(keeping([]*grown{}))
	expectRefusal(t, d.TryUpgrade(keeping([]renamed{})), "Sum integer", "Total integer")
	d.Upgrade(keeping([]retagged{}))
	expectRefusal(t, d.TryUpgrade(keeping([]retyped{})), "Count string")
}

func TestAStoredFieldCannotMoveOrShrink(t *testing.T) {
	type (
		flat struct {
			Last  [3]int
			Sum   int
			Inner struct{ N int }
		}
		moved struct {
			Last  [3]int
			Inner struct{ N, Sum int }
		}
		shorter struct{ Last [2]int }
	)
	d := processortest.New(t, keeping(flat{}))
	processortest.Send(d, input, text{Key: "k"})
	expectRefusal(t, d.TryUpgrade(keeping(moved{})), "Sum integer", "replay")
	expectRefusal(t, d.TryUpgrade(keeping(shorter{})), "array-of-3", "array-of-2")
}

func TestStateStaysWhereItLiesWhateverThePartitionerIsSaidToBe(t *testing.T) {
	crc32 := partitioners(map[string]config.Partitioner{"input": config.CRC32})
	d := processortest.New(t, countingIn(counts), processortest.Partitions(4))
	for _, round := range []string{"=1", "=2"} {
		for i := range 20 {
			processortest.Send(d, input, text{Key: fmt.Sprint(i)})
			expect(t, processortest.Read(d, totals), fmt.Sprint(i)+round)
		}
		d.Upgrade(countingIn(counts), crc32) // which is how the driver writes from now on
	}

	// The flag was wrong, and the producers have not changed. CRC-32 of "a" is 0xe8b7be43.
	d = processortest.New(t, countingIn(counts), processortest.Partitions(4))
	processortest.SendTo(d, input, 3, text{Key: "a"})
	d.Upgrade(countingIn(counts), crc32)
	processortest.Send(d, input, text{Key: "a"})
	expect(t, processortest.Read(d, totals), "a=1", "a=2")
}

func TestPendingWorkIsNotOrphaned(t *testing.T) {
	down := true
	calling := func(name string) version {
		return func(t *processor.Topology) {
			step := processor.AsyncStep[string, string]{Name: name, Keys: codec.String, Values: codec.String}
			processor.Async(input.Read(t), step, func(_ context.Context, _, value string) (string, error) {
				if down {
					return "", processor.Retry(errDown)
				}
				return value, nil
			}).To(output)
		}
	}
	relay := func(t *processor.Topology) { input.Read(t).To(output) }
	d := processortest.New(t, calling("first"))
	processortest.Send(d, input, lines("1", "2", "3")...)
	for _, next := range []version{calling("second"), relay} {
		expectRefusal(t, d.TryUpgrade(next), `lacks "first", which has calls pending`, "--until-end", "--abandon first")
	}
	down = false
	d.Advance(time.Minute)
	d.Upgrade(calling("second"))
	expectAnyOrder(t, processortest.Read(d, output), "∅=1", "∅=2", "∅=3")

	d.Upgrade(func(t *processor.Topology) {
		buffering(input.Read(t), func(string, []string, emitText) error { return nil })
	})
	processortest.Send(d, input, text{Key: "k"})
	expectRefusal(t, d.TryUpgrade(relay), `lacks "alarms", which has timers set`)
	d.Upgrade(relay, abandon("alarms"))
	d.Upgrade(relay, abandon()) // it is remembered
}

// remembering puts each key that has a value, and says for any other whether it is there.
func remembering(options ...kstore.Option) version {
	store := kstore.Define("seen", codec.String, codec.String, options...)
	return func(t *processor.Topology) {
		process(input.Read(t), func(c *processor.Context, emit emitText) handleText {
			seen := store.Open(c)
			return func(r text) error {
				switch {
				case r.NullValue:
					seen.Delete(r.Key)
				case r.Value != "":
					seen.Put(r.Key, r.Value)
				default:
					r.Value, _ = seen.Get(r.Key)
					emit(r)
				}
				return nil
			}
		}, store).To(output)
	}
}

func TestEachKeyLivesByTodaysTTL(t *testing.T) {
	ttl := func(seconds int) version { return remembering(kstore.TTL(time.Duration(seconds) * time.Second)) }
	d := processortest.New(t, ttl(10))
	expectAt := func(passed time.Duration, want ...string) {
		t.Helper()
		d.Advance(passed)
		processortest.Send(d, input, text{Key: "a"}, text{Key: "b"})
		expect(t, processortest.Read(d, output), want...)
	}
	processortest.Send(d, input, text{Key: "a", Value: "at 0"})
	d.Upgrade(ttl(100))
	expectAt(50*time.Second, "a=at 0", "b=")
	processortest.Send(d, input, text{Key: "b", Value: "at 50"})
	d.Upgrade(ttl(20))
	expectAt(19*time.Second, "a=", "b=at 50")
	expectAt(time.Second, "a=", "b=")

	processortest.Send(d, input, text{Key: "a", Value: "at 70"})
	d.Upgrade(remembering())
	expectAt(time.Hour, "a=at 70", "b=")
	expectRefusal(t, d.TryUpgrade(ttl(10)), "keys that have no deadlines", "a TTL")
}

func TestADeletedKeyLeavesNoTimer(t *testing.T) {
	d := processortest.New(t, remembering(kstore.TTL(30*24*time.Hour)))
	var puts, deletes []text
	for i := range 5000 {
		puts, deletes = append(puts, text{Key: fmt.Sprint(i), Value: "v"}), append(deletes, text{Key: fmt.Sprint(i), NullValue: true})
	}
	processortest.Send(d, input, puts...)
	d.Advance(20 * 24 * time.Hour)
	processortest.Send(d, input, puts[:3000]...)
	d.Advance(20 * 24 * time.Hour) // the first timers fire, and are set again
	processortest.Send(d, input, puts[2000:4000]...)
	d.Crash()
	processortest.Send(d, input, deletes...)
	if n := d.StoredEntries(); n != 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestATableHasSeenAllOfItsTopic(t *testing.T) {
	relay := func(t *processor.Topology) { input.Read(t).To(output) }
	table := func(t *processor.Topology) { input.Read(t).ToTable(prices) }
	d := processortest.New(t, relay)
	d.Upgrade(table) // nothing has been read
	processortest.Send(d, input, text{Key: "a", Value: "1"})
	d.Upgrade(relay)
	d.Upgrade(table) // nor since
	d.Upgrade(relay)
	processortest.Send(d, input, text{Key: "a", Value: "2"})
	expectRefusal(t, d.TryUpgrade(table), `test-input while the table "prices" was not made from it`, "replay")

	d = processortest.New(t, countingIn(counts))
	processortest.Send(d, input, text{Key: "a"})
	expectRefusal(t, d.TryUpgrade(func(t *processor.Topology) { rekey(input.Read(t)).ToTable(prices) }), "would lack rows")
	expectRefusal(t, d.TryUpgrade(func(t *processor.Topology) {
		processor.Count(input.Read(t), counts).ToTable(kstore.Define("latest", codec.String, codec.Int64))
	}), `with "counts"`, "would lack rows")
	d.Upgrade(func(t *processor.Topology) {
		countingIn(counts)(t)
		rightTopic.Read(t).ToTable(prices)
	})
}

func TestAGlobalStoreIsLoadedAfreshWithOtherCodecs(t *testing.T) {
	global := func(store *kstore.Definition[string, string]) version {
		return func(t *processor.Topology) {
			processor.NewGlobalStore(t, input, store, func(s *kstore.Store[string, string], r text) error {
				s.Put(r.Key, r.Value)
				return nil
			})
		}
	}
	d := processortest.New(t, global(prices))
	processortest.Send(d, input, text{Key: "a", Value: "1"})
	quoted := kstore.Define("prices", codec.JSON[string](), codec.String)
	d.Upgrade(global(quoted))
	expect(t, processortest.Contents(d, quoted), "a=1")
	expectRefusal(t, d.TryUpgrade(global(kstore.Define("prices", codec.String, codec.String, kstore.TTL(time.Hour)))), "remove the TTL")
}

func TestAFunctionsPartsMustSurviveJSON(t *testing.T) {
	type part struct{ keys int }
	expectRefusal(t, processortest.New(t, countingIn(counts)).TryUpgrade(func(t *processor.Topology) {
		countingIn(counts)(t)
		processor.Function(t, "size", counts, func(processor.Call, *kstore.Store[string, int64]) (part, error) { return part{1}, nil },
			func(_ processor.Call, parts []part) (int, error) { return parts[0].keys, nil })
	}), `the function "size"`, "keys")
}
