package processor_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A journal is a Committer that appends, so it shows any loss, repeat or disorder.
type journal struct {
	mu      sync.Mutex
	offsets map[processor.Cursor]int64
	lines   []string
	// around, if set, is called in place of a commit, which it may make.
	around func(ctx context.Context, batch processor.Batch[string]) error
}

func newJournal() *journal { return &journal{offsets: map[processor.Cursor]int64{}} }

func (j *journal) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.offsets[cursor], nil
}

func (j *journal) Commit(ctx context.Context, batch processor.Batch[string]) error {
	if j.around != nil {
		return j.around(ctx, batch)
	}
	return j.apply(batch)
}

func (j *journal) apply(batch processor.Batch[string]) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.offsets[batch.Cursor] != batch.From {
		return errors.New("the offset has moved")
	}
	j.offsets[batch.Cursor], j.lines = batch.To, append(j.lines, batch.Writes...)
	return nil
}

func (j *journal) define(t *processor.Topology) {
	input.Read(t).To(output)
	processor.Commit(output.Read(t), "journal", j, func(r text) (string, error) {
		if r.Value == "bad" {
			return "", errors.New("it is bad")
		}
		return r.Value, nil
	})
}

func (j *journal) expect(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(j.lines, want) {
		t.Fatalf("the store has %d lines, %.200q; want %d, %.200q", len(j.lines), strings.Join(j.lines, " "), len(want), strings.Join(want, " "))
	}
}

func sendLines(d *processortest.Driver, lines ...string) {
	d.Together(func() {
		for _, line := range lines {
			processortest.Send(d, input, text{Key: "key", Value: line})
		}
	})
}

func TestSinkWritesEachRecordOnceWhateverTheStoreDoes(t *testing.T) {
	down := errors.New("down")
	for seed := range uint64(5) {
		random, j := rand.New(rand.NewPCG(seed, 0)), newJournal()
		var late []processor.Batch[string]
		j.around = func(_ context.Context, batch processor.Batch[string]) error {
			batch.Writes = slices.Clone(batch.Writes)
			switch random.IntN(40) {
			case 0:
				return down
			case 1: // the answer is lost
				return errors.Join(j.apply(batch), down)
			case 2: // the request is delayed
				late = append(late, batch)
				return down
			case 3: // and arrives, as a zombie's would
				for _, old := range late {
					_ = j.apply(old)
				}
			}
			return j.apply(batch)
		}
		d := processortest.New(t, j.define)
		var want []string
		for range 30 {
			from := len(want)
			for range 1 + random.IntN(1<<random.IntN(11)) {
				want = append(want, strconv.Itoa(len(want)))
			}
			sendLines(d, want[from:]...)
			if random.IntN(8) == 0 {
				d.Crash()
			}
			d.Advance(time.Minute)
		}
		j.around = nil
		d.Advance(time.Minute)
		j.expect(t, want...)
	}
}

func TestSinkSkipsWhatTheStoreHasAlready(t *testing.T) {
	j := newJournal()
	sendLines(processortest.New(t, j.define), "a", "b")
	sendLines(processortest.New(t, j.define), "a", "b", "c") // the same log, read from its start
	j.expect(t, "a", "b", "c")
}

func TestSinkRemakesTheDeadLetterOfARecordThatTheStoreIsPast(t *testing.T) {
	j := newJournal()
	for range 2 {
		d := processortest.New(t, j.define)
		sendLines(d, "a", "bad", "b")
		if letters := processortest.Read(d, processor.NewTopic("dlq", input.Keys(), input.Values())); len(letters) != 1 {
			t.Errorf("dead letters: %v", letters)
		}
		j.expect(t, "a", "b")
	}
}

func TestSinkOutageHoldsOnlyItsOwnPartition(t *testing.T) {
	j := newJournal()
	j.around = func(context.Context, processor.Batch[string]) error { return errors.New("down") }
	d := processortest.New(t, j.define)
	sendLines(d, "a", "b")
	d.Advance(time.Hour)
	sendLines(d, "c")
	if written := processortest.Read(d, output); len(written) != 3 {
		t.Errorf("the stage before the sink wrote %v", written)
	}
	j.expect(t)
	j.around = nil
	d.Advance(time.Minute)
	j.expect(t, "a", "b", "c")
}

func TestSinkWaitsForAHungStoreOnlyOnce(t *testing.T) {
	t.Parallel()
	j, calls := newJournal(), 0
	j.around = func(ctx context.Context, _ processor.Batch[string]) error {
		calls++
		j.mu.Lock() // Offset hangs too
		<-ctx.Done()
		return ctx.Err()
	}
	d := processortest.New(t, j.define)
	sendLines(d, "a")
	d.Advance(time.Minute)
	j.around = nil
	if calls != 1 {
		t.Fatalf("%d calls waited", calls)
	}
	j.mu.Unlock()
	for deadline := time.Now().Add(time.Minute); len(j.lines) == 0 && time.Now().Before(deadline); {
		d.Advance(time.Minute)
	}
	j.expect(t, "a")
}

func TestSinkNoticesAStoreThatHasLostWrites(t *testing.T) {
	lose := func(t processortest.T, policy config.GapPolicy, crash bool) *journal {
		j := newJournal()
		d := processortest.New(t, j.define, processortest.Settings(func(s *config.Settings) { s.OnGap = policy }))
		sendLines(d, "a", "b")
		clear(j.offsets)
		j.lines = nil
		if crash {
			d.Crash()
		}
		sendLines(d, "c")
		return j
	}
	for _, crash := range []bool{false, true} {
		lose(t, config.SkipGap, crash).expect(t, "c")
		if failure := panicOf(func() { lose(nil, config.StopOnGap, crash) }); !strings.Contains(failure, "has lost offsets 0 to ") {
			t.Errorf("crash %v: %s", crash, failure)
		}
	}
}

func TestSinkRefusesAStreamThatIsNotATopic(t *testing.T) {
	failure := panicOf(func() {
		processortest.New(nil, func(t *processor.Topology) {
			processor.Commit(words(input.Read(t)), "journal", newJournal(), func(r processor.Record[string, int64]) (string, error) { return r.Key, nil })
		})
	})
	if !strings.Contains(failure, "write the stream To a topic") {
		t.Error(failure)
	}
}

func panicOf(f func()) (value string) {
	defer func() { value = fmt.Sprint(recover()) }()
	f()
	return ""
}
