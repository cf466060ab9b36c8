package processor_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	asyncStep = processor.AsyncStep[string, string]
	slowCall  = func(context.Context, string, string) (string, error)
)

var errDown = errors.New("the service is down")

func calling(s stream, step asyncStep, call slowCall) stream {
	step.Name, step.Keys, step.Values = "calls", codec.String, codec.String
	return processor.Async(s, step, call)
}

func asyncApp(step asyncStep, call slowCall) func(*processor.Topology) {
	return func(t *processor.Topology) { calling(input.Read(t), step, call).To(stamped) }
}

// A callLog counts calls by their value.
type callLog struct {
	mu    sync.Mutex
	calls map[string]int
}

func (l *callLog) add(value string) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls == nil {
		l.calls = map[string]int{}
	}
	l.calls[value]++
	return l.calls[value]
}

func (l *callLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return fmt.Sprint(l.calls)
}

// numbered returns n records whose keys and values count from 0.
func numbered(n int) (records []text) {
	for i := range n {
		records = append(records, text{Key: strconv.Itoa(i), Value: strconv.Itoa(i)})
	}
	return records
}

func TestAsyncHasMaxPendingCallsInFlightAndNoMore(t *testing.T) {
	const maxPending = 8
	fanOut := func(s stream) stream { // one input makes more records than may be in flight
		return processor.FlatMap(s, func(_, _ string, emit func(string, string)) error {
			for _, r := range numbered(5 * maxPending) {
				emit(r.Key, r.Value)
			}
			return nil
		})
	}
	for _, fanned := range []bool{false, true} {
		var (
			inFlight, arrived atomic.Int32
			waves             [5]sync.WaitGroup
		)
		for i := range waves {
			waves[i].Add(maxPending)
		}
		d := processortest.New(t, func(t *processor.Topology) {
			s := input.Read(t)
			if fanned {
				s = fanOut(s)
			}
			calling(s, asyncStep{MaxPending: maxPending, Attempts: 1}, func(_ context.Context, _, value string) (string, error) {
				defer inFlight.Add(-1)
				n := inFlight.Add(1)
				wave := &waves[(arrived.Add(1)-1)/maxPending]
				wave.Done()
				wave.Wait()
				if n > maxPending {
					return "", fmt.Errorf("%d calls at once", n)
				}
				return value, nil
			}).To(output)
		})
		if fanned {
			processortest.Send(d, input, text{})
		} else {
			processortest.Send(d, input, numbered(5*maxPending)...)
		}
		expectAnyOrder(t, processortest.Read(d, output), show(numbered(5*maxPending))...)
	}
}

// Each value says how its record fares: the call fails that many times, and one
// marked with ! then fails downstream.
func TestAsyncKeepsEachKeysOrderThroughFailuresAndCrashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log callLog
		with := []processortest.Option{processortest.Partitions(2)}
		if rapid.Bool().Draw(t, "tiny") {
			with = append(with, processortest.TinyCaches())
		}
		step := asyncStep{MaxPending: rapid.IntRange(1, 6).Draw(t, "max pending")}
		d := processortest.New(t, func(t *processor.Topology) {
			results := calling(input.Read(t), step, func(_ context.Context, _, value string) (string, error) {
				if log.add(value) <= int(value[0]-'0') {
					return "", errDown
				}
				return value, nil
			})
			results.To(stamped)
			processor.MapValues(results, func(_, value string) (string, error) {
				if strings.Contains(value, "!") {
					return "", errors.New("refused")
				}
				return value, nil
			})
		}, with...)
		var want, dead []text
		for batch := range rapid.IntRange(1, 5).Draw(t, "batches") {
			records := rapid.SliceOfN(someRecord(rapid.SampledFrom([]string{"0", "0", "1", "3", "0!", "2!"})), 1, 12).Draw(t, "records")
			for i, r := range records {
				if !r.NullValue {
					records[i].Value += fmt.Sprintf("/%d/%d", batch, i)
				}
				if strings.Contains(r.Value, "!") {
					dead = append(dead, records[i])
				} else {
					want = append(want, records[i])
				}
			}
			processortest.Send(d, input, records...)
			if rapid.Bool().Draw(t, "crash") {
				d.Crash()
			}
		}
		for range 200 {
			d.Advance(time.Second)
		}
		expectTimed(t, inKeyOrder(processortest.Read(d, stamped)), inKeyOrder(want))
		if got, want := show(inKeyOrder(processortest.Read(d, processortest.DeadLetters))), show(inKeyOrder(dead)); !slices.Equal(got, want) {
			t.Fatalf("the dead letters are %q, want %q", got, want)
		}
		if n := d.StoredEntries(); n != 0 {
			t.Fatalf("%d records are still stored", n)
		}
	})
}

// inKeyOrder sorts by key, and keeps each key's own order unless it is null.
func inKeyOrder(records []text) []text {
	rank := func(r text) string {
		if r.NullKey {
			return "null " + r.Value + timed([]text{r})[0]
		}
		return "key " + r.Key
	}
	slices.SortStableFunc(records, func(a, b text) int { return strings.Compare(rank(a), rank(b)) })
	return records
}

func TestAsyncRetriesAtOnceThenWithBackoffThenFollowsThePolicy(t *testing.T) {
	var log callLog
	app := asyncApp(asyncStep{Attempts: 4}, func(_ context.Context, _, value string) (string, error) {
		log.add(value)
		switch value {
		case "failing":
			return "", errDown
		case "hopeless":
			return "", processor.Permanent(errDown)
		case "panicking":
			panic("oh no")
		}
		return value, nil
	})
	d := processortest.New(t, app)
	sent := text{Key: "a", Value: "failing", Headers: []processor.Header{{Key: "trace", Value: []byte("7")}}}
	processortest.Send(d, input, text{Key: "b", Value: "hopeless"}, text{Key: "b", Value: "panicking"}, sent, text{Key: "a", Value: "behind"}, text{Key: "c", Value: "free"})
	expect(t, processortest.Read(d, stamped), "c=free")
	expect(t, processortest.Read(d, processortest.DeadLetters), "b=hopeless", "b=panicking")
	for _, step := range []struct {
		millis int
		want   string
	}{{49, "failing:2"}, {1, "failing:3"}, {99, "failing:3"}, {1, "behind:1 failing:4"}} {
		d.Advance(time.Duration(step.millis) * time.Millisecond)
		if want := "map[" + step.want + " free:1 hopeless:1 panicking:1]"; log.String() != want {
			t.Fatalf("the calls are %v, want %s", &log, want)
		}
	}
	expect(t, processortest.Read(d, stamped), "a=behind")
	letters := processortest.Read(d, processortest.DeadLetters)
	expect(t, letters, "a=failing")
	expectMentions(t, header(letters[0], "weir-reason"), "async calls", "attempt 4 of 4", errDown.Error())
	if header(letters[0], "weir-offset") != "2" || header(letters[0], "weir-topic") != "test-input" || header(letters[0], "trace") != "7" {
		t.Errorf("the letter's headers are %q", letters[0].Headers)
	}

	d = processortest.New(t, app, onError(config.StopOnError))
	processortest.Send(d, input, text{Key: "a", Value: "hopeless"}, text{Key: "a", Value: "behind"})
	for range 2 {
		expectMentions(t, fmt.Sprint(d.Err()), "test-input, partition 0, offset 0", errDown.Error())
		expect(t, processortest.Read(d, stamped))
		d.Crash()
	}
}

func onError(policy config.ErrorPolicy) processortest.Option {
	return processortest.Settings(func(s *config.Settings) { s.OnError = policy })
}

func TestAsyncTimeoutEndsACallThatIgnoresItsContext(t *testing.T) {
	stuck := make(chan struct{})
	defer close(stuck)
	d := processortest.New(t, asyncApp(asyncStep{Timeout: time.Millisecond, Attempts: 2}, func(context.Context, string, string) (string, error) {
		<-stuck
		return "", nil
	}))
	processortest.Send(d, input, text{Key: "a", Value: "stuck"})
	letters := processortest.Read(d, processortest.DeadLetters)
	expect(t, letters, "a=stuck")
	expectMentions(t, header(letters[0], "weir-reason"), "attempt 2 of 2", "timeout of 1ms")
}

func TestAsyncOutlastsAnOutage(t *testing.T) {
	for outage, failure := range map[time.Duration]error{time.Minute: errDown, 10 * time.Minute: processor.Retry(errDown)} {
		var up atomic.Bool
		d := processortest.New(t, asyncApp(asyncStep{MaxPending: 4}, func(ctx context.Context, _, value string) (string, error) {
			if id, _ := processor.CallID(ctx); strconv.FormatInt(id.Offset, 10) != value {
				return "", processor.Permanent(fmt.Errorf("the ID is %v", id))
			}
			if !up.Load() {
				return "", failure
			}
			return value, nil
		}))
		processortest.Send(d, input, numbered(20)...)
		for range outage / (50 * time.Millisecond) {
			d.Advance(50 * time.Millisecond)
		}
		if n := d.StoredEntries(); n != 4 {
			t.Errorf("%d records are pending, want the 4 that may be", n)
		}
		d.Crash()
		up.Store(true)
		d.Advance(10 * time.Second)
		expectAnyOrder(t, processortest.Read(d, stamped), show(numbered(20))...)
		expect(t, processortest.Read(d, processortest.DeadLetters))
	}
}

func TestAsyncCallsAreNotRepeatedForAnotherRecordsFailure(t *testing.T) {
	var calls atomic.Int32
	d := processortest.New(t, func(t *processor.Topology) {
		results := calling(input.Read(t), asyncStep{MaxPending: 16}, func(_ context.Context, _, value string) (string, error) {
			calls.Add(1)
			return value, nil
		})
		processor.Process(results, "fussy", func(_ *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			return func(r text) error {
				emit(r)
				if strings.HasSuffix(r.Value, "7") {
					panic("unlucky")
				}
				return nil
			}, nil
		}).To(output)
	})
	processortest.Send(d, input, numbered(200)...)
	if good, dead := len(processortest.Read(d, output)), len(processortest.Read(d, processortest.DeadLetters)); good != 180 || dead != 20 || calls.Load() != 200 {
		t.Errorf("%d results and %d dead letters from %d calls, want 180 and 20 from 200", good, dead, calls.Load())
	}
}

func TestPendingRecordsHoldTheWatermark(t *testing.T) {
	expectReminders(t, nil, []string{"slow=judged by 10", "slow=reminder", "fast=judged by 20", "fast=reminder", "faster=judged by 100"})
	expectReminders(t, []string{"fast=judged by 20", "faster=judged by 100"}, []string{"slow=judged by 10", "slow=reminder", "fast=reminder"}, processor.AnyOrder)
}

func expectReminders(t *testing.T, meanwhile, then []string, uses ...processor.Resource) {
	t.Helper()
	var up atomic.Bool
	timers := processor.NewTimerSet("timers", codec.String, processor.EventTime)
	d := processortest.New(t, func(t *processor.Topology) {
		results := calling(input.Read(t), asyncStep{}, func(_ context.Context, key, value string) (string, error) {
			if key == "slow" && !up.Load() {
				return "", errDown
			}
			return value, nil
		})
		processor.Process(results, "remind", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			reminders := timers.Open(c, func(key string, _ int64) error {
				emit(text{Key: key, Value: "reminder"})
				return nil
			})
			return func(r text) error {
				reminders.Set(r.Key, r.Time+5)
				emit(text{Key: r.Key, Value: fmt.Sprint("judged by ", c.RecordWatermark())})
				return nil
			}, nil
		}, append(uses, timers)...).To(output)
	})
	processortest.Send(d, input, text{Key: "slow", Time: 10}, text{Key: "fast", Time: 20}, text{Key: "faster", Time: 100})
	d.Crash()
	expectAnyOrder(t, processortest.Read(d, output), meanwhile...)
	up.Store(true)
	d.Advance(time.Second)
	expect(t, processortest.Read(d, output), then...)
}

func TestFullAsyncStepHoldsUpTheTimersThatFeedIt(t *testing.T) {
	var up atomic.Bool
	ticker := processor.NewTicker("ticks", time.Millisecond, processor.EventTime)
	d := processortest.New(t, func(t *processor.Topology) {
		calling(ticking(input.Read(t), ticker), asyncStep{MaxPending: 3}, func(_ context.Context, _, value string) (string, error) {
			if !up.Load() {
				return "", errDown
			}
			return value, nil
		}).To(output)
	})
	processortest.Send(d, input, text{Time: 0}, text{Time: 100})
	if n := d.StoredEntries(); n != 3+1 {
		t.Errorf("%d entries are stored, want 3 records and the next tick", n)
	}
	up.Store(true)
	d.Advance(time.Second)
	if n := len(processortest.Read(d, output)); n != 100 {
		t.Errorf("got %d ticks, want 100", n)
	}
}

// ticking emits the time of each tick, and ignores the records.
func ticking(s stream, ticker *processor.Ticker) stream {
	return processor.Process(s, "tick", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
		ticker.Open(c, func(at int64) error {
			emit(text{Key: "tick", Value: strconv.FormatInt(at, 10), Time: at})
			return nil
		})
		return func(text) error { return nil }, nil
	}, ticker)
}
