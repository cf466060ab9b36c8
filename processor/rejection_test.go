package processor_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A pickyJournal rejects the lines that begin with "bad".
type pickyJournal struct {
	*journal
	limits processor.Limits
	// blame, if set, picks those that it names.
	blame   func(bad []int) []int
	mended  bool
	kept    map[processor.Cursor][]processor.Rejection
	origins []processor.Origin
	offered int
}

func newPickyJournal() *pickyJournal {
	return &pickyJournal{journal: newJournal(), kept: map[processor.Cursor][]processor.Rejection{}}
}

func (j *pickyJournal) Limits() processor.Limits { return j.limits }

func (j *pickyJournal) Rejections(_ context.Context, cursor processor.Cursor, from, to int64) ([]processor.Rejection, error) {
	return slices.DeleteFunc(slices.Clone(j.kept[cursor]), func(r processor.Rejection) bool { return r.Offset < from || r.Offset >= to }), nil
}

func (j *pickyJournal) Commit(ctx context.Context, batch processor.Batch[string]) error {
	j.offered += len(batch.Writes) + len(batch.Rejected)
	var bad []int
	for i, line := range batch.Writes {
		if strings.HasPrefix(line, "bad") && !j.mended {
			bad = append(bad, i)
		}
	}
	if len(bad) > 0 && j.blame != nil {
		bad = j.blame(bad)
	}
	var rejected []error
	for _, i := range bad {
		rejected = append(rejected, processor.Reject(i, errors.New("it is\x00 bad")))
	}
	if len(rejected) > 0 {
		return fmt.Errorf("the journal: %w", errors.Join(rejected...))
	}
	before := j.offsets[batch.Cursor]
	err := j.journal.Commit(ctx, batch)
	if err == nil || j.offsets[batch.Cursor] != before {
		kept := slices.DeleteFunc(j.kept[batch.Cursor], func(r processor.Rejection) bool { return r.Offset < batch.Settled })
		j.kept[batch.Cursor], j.origins = append(kept, batch.Rejected...), append(j.origins, batch.Origins...)
	}
	return err
}

func lineOf(r text) (string, error) { return r.Value, nil }

func (j *pickyJournal) define(t *processor.Topology) {
	processor.Commit(input.Read(t), "journal", j, lineOf)
}

func lettersOf(d *processortest.Driver) []text {
	return processortest.Read(d, processor.NewTopic("dlq", input.Keys(), input.Values()))
}

func valuesIn(records []text) (values []string) {
	for _, r := range records {
		values = append(values, r.Value)
	}
	return values
}

func TestARejectedRecordIsInOneLetterWhateverTheStoreDoes(t *testing.T) {
	for seed := range uint64(5) {
		random, j := rand.New(rand.NewPCG(seed, 0)), newPickyJournal()
		j.limits.Writes = 1 + random.IntN(100)
		j.blame = func(bad []int) []int { return bad[random.IntN(len(bad)):] }
		j.around = func(_ context.Context, batch processor.Batch[string]) error {
			if len(batch.Writes) > j.limits.Writes {
				t.Errorf("a batch has %d writes, past the limit of %d", len(batch.Writes), j.limits.Writes)
			}
			switch random.IntN(30) {
			case 0:
				return errDown
			case 1: // the answer is lost
				return errors.Join(j.apply(batch), errDown)
			}
			return j.apply(batch)
		}
		d := processortest.New(t, j.define)
		var good, bad []string
		for range 20 {
			var lines []string
			for range 1 + random.IntN(1<<random.IntN(9)) {
				line := strconv.Itoa(len(good) + len(bad))
				if random.IntN(6) == 0 {
					bad, lines = append(bad, "bad"+line), append(lines, "bad"+line)
				} else {
					good, lines = append(good, line), append(lines, line)
				}
			}
			sendLines(d, lines...)
			if random.IntN(4) == 0 {
				d.Crash()
			}
			d.Advance(time.Minute)
		}
		j.around = nil
		d.Advance(time.Minute)
		j.expect(t, good...)
		if got := valuesIn(lettersOf(d)); !slices.Equal(got, bad) {
			t.Errorf("seed %d: the letters are %v, want %v", seed, got, bad)
		}
		sendLines(d, "last")
		for _, kept := range j.kept {
			if len(kept) > 0 {
				t.Errorf("seed %d: the store still keeps %v", seed, kept)
			}
		}
	}
}

func TestARejectedRecordsLetterIsMadeAgainThoughItWouldNowPass(t *testing.T) {
	j := newPickyJournal()
	for range 2 { // the second reads the same log, as after an aborted transaction
		d := processortest.New(t, j.define)
		sendLines(d, "a", "bad", "b")
		letters := lettersOf(d)
		expect(t, letters, "key=bad")
		expectMentions(t, header(letters[0], "weir-reason"), "journal: the store rejects it: it is? bad")
		j.expect(t, "a", "b")
		j.mended = true
	}
}

func TestARejectedRecordFollowsTheErrorPolicy(t *testing.T) {
	j := newPickyJournal()
	d := processortest.New(t, j.define, onError(config.SkipOnError))
	sendLines(d, "a", "bad", "b")
	j.expect(t, "a", "b")
	expect(t, lettersOf(d))

	j = newPickyJournal()
	d = processortest.New(t, j.define, onError(config.StopOnError))
	sendLines(d, "a", "bad", "b")
	expectMentions(t, fmt.Sprint(d.Err()), "offset 1", "it is? bad", "--on-error dlq")
	j.expect(t, "a")
	j.mended = true
	d.Restart()
	j.expect(t, "a", "bad", "b")
	expect(t, lettersOf(d))
}

func TestARejectedRecordIsResentToItsOwnSinkAlone(t *testing.T) {
	picky, other := newPickyJournal(), newJournal()
	d := processortest.New(t, func(t *processor.Topology) {
		in := input.Read(t)
		processor.Commit(in, "other", other, lineOf)
		processor.Commit(in, "picky", picky, lineOf)
		in.To(output)
	})
	processortest.Send(d, input, text{Key: "k", Value: "a", Time: 10}, text{Key: "k", Value: "bad", Time: 20}, text{Key: "k", Value: "b", Time: 30})
	d.Resend()
	expect(t, lettersOf(d), "k=bad", "k=bad")
	picky.mended = true
	d.Resend()
	d.Crash()
	picky.expect(t, "a", "b", "bad")
	other.expect(t, "a", "bad", "b")
	expect(t, processortest.Read(d, output), "k=a", "k=bad", "k=b")
	want := picky.origins[0]
	want.Offset, want.Time = 1, 20
	if got := picky.origins[2]; got != want {
		t.Errorf("the letter's origin is %v, want %v", got, want)
	}
}

func TestAReplayMakesNoLetterOfARecordThatWasResent(t *testing.T) {
	j := newPickyJournal()
	d := processortest.New(t, j.define)
	sendLines(d, "a", "bad")
	j.mended = true
	d.Resend()
	d = processortest.New(t, j.define)
	sendLines(d, "a", "bad") // the same log, read from its start
	expect(t, lettersOf(d))
	j.expect(t, "a", "bad")
}

func TestRejectionsCostLinearWork(t *testing.T) {
	const records = 2000
	for name, blame := range map[string]func([]int) []int{
		"all":       nil,
		"the first": func(bad []int) []int { return bad[:1] },
		"the last":  func(bad []int) []int { return bad[len(bad)-1:] },
	} {
		for _, every := range []int{1, 2, 50} {
			j := newPickyJournal()
			j.blame = blame
			lines := slices.Repeat([]string{"good"}, records)
			for i := 0; i < records; i += every {
				lines[i] = "bad"
			}
			d := processortest.New(t, j.define, onError(config.DeadLetter))
			sendLines(d, lines...)
			if letters := len(lettersOf(d)); letters != records/every || len(j.lines) != records-letters || j.offered > 12*records {
				t.Errorf("naming %s of 1 in %d: %d letters and %d lines, for %d offered", name, every, letters, len(j.lines), j.offered)
			}
		}
	}
}

func TestAStoreThatRejectsEverythingStopsTheApp(t *testing.T) {
	j := newPickyJournal()
	j.limits.Writes = 5000
	d := processortest.New(t, j.define)
	sendLines(d, slices.Repeat([]string{"bad"}, 1500)...)
	expectMentions(t, fmt.Sprint(d.Err()), "the first 1000 records")
	letters := len(lettersOf(d))
	j.mended = true
	d.Upgrade(j.define, onError(config.DeadLetter))
	if letters += len(lettersOf(d)); letters >= 1000 || letters+len(j.lines) != 1500 {
		t.Errorf("there are %d letters and %d lines", letters, len(j.lines))
	}

	j = newPickyJournal()
	j.limits.Writes = 5000
	d = processortest.New(t, j.define)
	sendLines(d, slices.Repeat([]string{"bad", "bad", "good"}, 700)...)
	if d.Err() != nil || len(j.lines) != 700 {
		t.Errorf("with a third good, the store has %d lines: %v", len(j.lines), d.Err())
	}
}

func TestAMistakenRejectionStopsTheApp(t *testing.T) {
	forgetful, wild := newJournal(), newPickyJournal()
	forgetful.around = func(context.Context, processor.Batch[string]) error { return processor.Reject(0, errDown) }
	wild.blame = func([]int) []int { return []int{7} }
	expectMentions(t, panicOf(func() { sendLines(processortest.New(nil, forgetful.define), "a") }), "processor.Rejecter")
	expectMentions(t, panicOf(func() { sendLines(processortest.New(nil, wild.define), "bad") }), "an index of batch.Writes")
}

func TestACommitterSetsItsTimeout(t *testing.T) {
	j := newPickyJournal()
	j.limits.Timeout = time.Hour
	j.around = func(ctx context.Context, batch processor.Batch[string]) error {
		if deadline, _ := ctx.Deadline(); time.Until(deadline) < 30*time.Minute {
			t.Errorf("the call ends at %v", deadline)
		}
		return j.apply(batch)
	}
	sendLines(processortest.New(t, j.define), "a")
	j.expect(t, "a")

	j.limits.Timeout = -1
	expectMentions(t, panicOf(func() { processortest.New(nil, j.define) }), "a negative limit")
}
