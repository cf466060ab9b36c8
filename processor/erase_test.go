package processor_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

var requests = processor.NewTopic("requests", codec.String, codec.String)

func erasable(t *processor.Topology, reach ...processor.Reach) stream {
	return processor.Erase(input.Read(t), requests.Read(t), reach...)
}

func forget(d *processortest.Driver, key string) {
	processortest.Send(d, requests, text{Key: key, NullValue: true})
}

func ExampleErase() {
	d := processortest.New(nil, func(t *processor.Topology) {
		visits := processor.Erase(input.Read(t), requests.Read(t))
		processor.Count(visits, counts).To(totals)
	})
	processortest.Send(d, input, text{Key: "ann"}, text{Key: "ann"}, text{Key: "bob"})
	processortest.Send(d, requests, text{Key: "ann"})
	fmt.Println(show(processortest.Contents(d, counts)))
	// Output: [bob=1]
}

func TestAnErasedRowGivesATombstoneAndLeavesWhatIsMadeOfIt(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) { erasable(t).ToTable(rows).Changes().To(output) })
	processortest.Send(d, input, text{Key: "ann", Value: "tea"}, text{Key: "bob", Value: "jam"})
	forget(d, "ann")
	forget(d, "cat")
	expect(t, processortest.Read(d, output), "ann=tea", "bob=jam", "ann=∅")
	d.Crash()
	expect(t, processortest.Contents(d, rows), "bob=jam")
}

func TestAnErasureReachesTheTableThatAStreamIsJoinedTo(t *testing.T) {
	changes, rows := processor.NewTopic("changes", codec.String, codec.String), kstore.Define("rows", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		processor.JoinTable(erasable(t), changes.Read(t).ToTable(rows), func(_, _, row string) (string, error) { return row, nil }).To(output)
	})
	processortest.Send(d, changes, text{Key: "ann", Value: "tea"}, text{Key: "bob", Value: "jam"})
	forget(d, "ann")
	expect(t, processortest.Contents(d, rows), "bob=jam")
}

func TestErasedTimersNeverFireHoweverManyTheyAre(t *testing.T) {
	for _, clock := range []processor.Clock{processor.EventTime, processor.WallClock} {
		alarms, lazy := processor.NewTimerSet("alarms", codec.String, clock), kstore.Define("lazy", codec.String, codec.String, kstore.TTL(48*time.Hour))
		d := processortest.New(t, func(t *processor.Topology) {
			process(erasable(t), func(c *processor.Context, emit emitText) handleText {
				timers := alarms.Open(c, func(key string, _ int64) error {
					emit(text{Key: key, Value: "rings"})
					return nil
				})
				return func(r text) error {
					lazy.Open(c).Put(r.Key, r.Value)
					for i := range len(r.Value) {
						timers.Set(r.Key, c.Now()+1000+int64(i))
					}
					return nil
				}
			}, alarms, lazy).To(output)
		}, processortest.TinyCaches())
		processortest.Send(d, input, text{Key: "ann", Value: strings.Repeat("x", 2000)}, text{Key: "anne", Value: "x"}, text{Key: "bob", Value: "xx"})
		d.Crash()
		forget(d, "ann")
		processortest.Send(d, input, text{Key: "cat", Value: "x"})
		d.Restart()
		forget(d, "bob")
		expect(t, processortest.Contents(d, lazy), "anne=x", "cat=x")
		d.Advance(time.Minute)
		d.Drain()
		expect(t, processortest.Read(d, output), "anne=rings", "cat=rings")
		forget(d, "anne")
		forget(d, "cat")
		expectNothingAfterADay(t, d)
	}
}

// expectNothingAfterADay lets the notes of the requests expire.
func expectNothingAfterADay(t *testing.T, d *processortest.Driver) {
	t.Helper()
	d.Advance(24 * time.Hour)
	if left := d.StoredEntries(); left != 0 {
		t.Errorf("%d entries are left", left)
	}
}

func TestErasedCallsAreGivenUpAndTheirTombstonesGoOn(t *testing.T) {
	var up atomic.Bool
	d := processortest.New(t, func(t *processor.Topology) {
		step := processor.AsyncStep[string, string]{Name: "calls", Keys: codec.String, Values: codec.String}
		processor.Async(erasable(t), step, func(_ context.Context, _, value string) (string, error) {
			if !up.Load() {
				return "", processor.Retry(context.DeadlineExceeded)
			}
			return value, nil
		}).To(output)
	})
	processortest.Send(d, input, text{Key: "ann", Value: "1"}, text{Key: "bob", Value: "2"}, text{Key: "ann", NullValue: true}, text{Key: "ann", Value: "3"})
	forget(d, "ann")
	processortest.Send(d, input, text{Key: "ann", Value: "4"})
	d.Crash()
	up.Store(true)
	d.Advance(time.Minute)
	expectAnyOrder(t, processortest.Read(d, output), "bob=2", "ann=∅", "ann=4")
}

func TestTombstonesThatABranchLetsThroughEraseNothing(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		kinds := input.Read(t).Branch(func(_, kind string) bool { return kind == "closed" })
		processor.Count(processor.Erase(kinds[1], kinds[0]), counts).To(totals)
	})
	processortest.Send(d, input, text{Key: "ann", Value: "visit"}, text{Key: "bob", Value: "visit"}, text{Key: "ann", NullValue: true},
		text{Key: "bob", Value: "closed"}, text{Key: "cat", Value: "closed"}, text{Key: "cat", Value: "visit"})
	expect(t, processortest.Contents(d, counts), "ann=1", "cat=1")
}

func TestEraseCanBeAddedToAnAppWithState(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	keep := func(s stream) {
		processor.Aggregate(words(s), counts, processor.Sum).To(totals)
		s.ToTable(rows)
	}
	d := processortest.New(t, func(t *processor.Topology) { keep(input.Read(t)) }, processortest.Partitions(3))
	processortest.Send(d, input, text{Key: "ann", Value: "bob cat"}, text{Key: "bob", Value: "bob"})
	d.Upgrade(func(t *processor.Topology) { keep(erasable(t, processor.AlsoIn("counts"))) })
	forget(d, "bob")
	expect(t, processortest.Contents(d, counts), "cat=1")
	expect(t, processortest.Contents(d, rows), "ann=bob cat")
}

func TestAnEraseThatCouldMissItsStateIsRefused(t *testing.T) {
	for want, define := range map[string]func(*processor.Topology){
		"use the stream that it returns": func(t *processor.Topology) { erasable(t).To(output) },
		`processor.NotIn("counts")`:      func(t *processor.Topology) { processor.Aggregate(words(erasable(t)), counts, processor.Sum) },
		`a store "cuonts"`:               func(t *processor.Topology) { processor.Count(erasable(t, processor.NotIn("cuonts")), counts) },
		"the stream from before Erase":   func(t *processor.Topology) { processor.Count(erasable(t, processor.NotIn("counts")), counts) },
		"would bring an erased key back": func(t *processor.Topology) {
			step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64}
			byWord := words(erasable(t, processor.NotIn("calls"), processor.AlsoIn("counts"))).Repartition("by-word", codec.String, codec.Int64)
			called := processor.Async(byWord, step, func(_ context.Context, _ string, n int64) (int64, error) { return n, nil })
			processor.Count(processor.KeyBy(called, func(word string, _ int64) string { return word }), counts)
		},
		"add a Repartition before it": func(t *processor.Topology) {
			processor.Count(processor.Erase(words(input.Read(t)), requests.Read(t)), counts)
		},
		"add a Repartition between": func(t *processor.Topology) { processor.Aggregate(words(erasable(t)).Local(), counts, processor.Sum) },
	} {
		if _, err := plan.Build(define); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnErasedCollectionLeavesNothingAndCanBeBegunAgain(t *testing.T) {
	lists := kstore.DefineList("lists", codec.String, codec.String, kstore.TTL(48*time.Hour))
	d := processortest.New(t, func(t *processor.Topology) {
		process(erasable(t), func(c *processor.Context, emit emitText) handleText {
			opened := lists.Open(c)
			return func(r text) error {
				list := opened.Of(r.Key)
				for word := range strings.FieldsSeq(r.Value) {
					list.Append(word)
				}
				emit(text{Key: r.Key, Value: fmt.Sprint(list.Len())})
				return nil
			}
		}, lists).To(output)
	}, processortest.TinyCaches())
	processortest.Send(d, input, text{Key: "ann", Value: strings.Repeat("x ", 1000)})
	forget(d, "ann")
	expectNothingAfterADay(t, d)
	processortest.Send(d, input, text{Key: "ann", Value: "y"})
	expect(t, processortest.Read(d, output), "ann=1000", "ann=1")
}

func TestStateWhoseKeysNameOtherThingsIsLeft(t *testing.T) {
	rows := kstore.Define("rows", codec.String, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		purchases := erasable(t, processor.NotIn("counts"))
		purchases.ToTable(rows)
		processor.Aggregate(words(purchases), counts, processor.Sum)
	}, processortest.Partitions(2))
	processortest.Send(d, input, text{Key: "1", Value: "42"}, text{Key: "42", Value: "42"})
	forget(d, "42")
	expect(t, processortest.Contents(d, rows), "1=42")
	expect(t, processortest.Contents(d, counts), "42=2")
}

func TestARecordThatARequestHasPassedDoesNotBringItsKeyBack(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Count(processor.Erase(input.WithLag(time.Minute).Read(t), requests.Read(t)), counts)
	})
	d.Together(func() {
		processortest.Send(d, input, text{Key: "bob", Time: 3000}, text{Key: "ann", Time: 1000}, text{Key: "cat", Time: 1000}, text{Key: "cat", Time: 2500})
		processortest.Send(d, requests, text{Key: "ann", Time: 2000}, text{Key: "cat", Time: 2000})
	})
	d.Crash()
	processortest.Send(d, input, text{Key: "ann", Time: 1500})
	expect(t, processortest.Contents(d, counts), "bob=1", "cat=1")
	if late := processortest.Read(d, processortest.Late); len(late) != 3 {
		t.Errorf("the late records are %v, want three", late)
	}
}

func TestANullRequestThatAFilterCannotJudgeIsADeadLetter(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Count(processor.Erase(input.Read(t), requests.Read(t).Filter(func(_, why string) bool { return why == "closed" })), counts)
	})
	forget(d, "ann")
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) != 1 || !strings.Contains(header(letters[0], letter.ReasonHeader), "give it a value") {
		t.Errorf("the letters are %v", letters)
	}
}

func TestRequestsAreReadFromTheStartAsTheirTableIs(t *testing.T) {
	g, err := plan.Build(func(t *processor.Topology) { erasable(t).ToTable(kstore.Define("rows", codec.String, codec.String)) })
	if err != nil {
		t.Fatal(err)
	}
	if reloaded := g.TopicsWhere((*plan.Topic).IsReference); len(reloaded) != 2 || g.MissesRequests() {
		t.Errorf("%d topics are read from the start, want both", len(reloaded))
	}
}

func TestARequestErasesTheRecordsOfItsOwnTime(t *testing.T) {
	first := processor.NewTopic("a-request", codec.String, codec.String) // its name comes before the input's
	d := processortest.New(t, func(t *processor.Topology) { processor.Count(processor.Erase(input.Read(t), first.Read(t)), counts) })
	d.Together(func() {
		processortest.Send(d, input, text{Key: "ann", Time: 100}, text{Key: "bob", Time: 100})
		processortest.Send(d, first, text{Key: "ann", Time: 100})
	})
	expect(t, processortest.Contents(d, counts), "bob=1")
}
