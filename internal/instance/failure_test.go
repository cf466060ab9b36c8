package instance_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// fussyWordCount gives up on a line after it has echoed it and emitted some words.
func fussyWordCount(t *processor.Topology) {
	lines := input.Read(t)
	lines.To(echo)
	checked := processor.MapValues(words(lines), func(word string, one int64) (int64, error) {
		switch word {
		case "fail":
			return 0, errors.New("a bad word")
		case "panic":
			panic("a worse word")
		}
		return one, nil
	})
	processor.Aggregate(checked, counts, processor.Sum).To(output)
}

func newPoisonedApp(t *testing.T, policy config.ErrorPolicy) *app {
	a := newApp(t)
	a.define, a.settings.OnError = fussyWordCount, policy
	testrig.ProduceTo(t, a.brokers, a.topic("input"), 0,
		a.enter("a b"), kgo.KeyStringRecord("x", "a fail b"), a.enter("a"), kgo.KeyStringRecord("y", "b panic a"), a.enter("b c"))
	return a
}

func header(r *kgo.Record, key string) string {
	for _, h := range r.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

func TestAFailedRecordBecomesADeadLetterAndLeavesNothingElse(t *testing.T) {
	a := newPoisonedApp(t, config.DeadLetter)
	a.runToEnd()
	a.expectExact()
	letters := a.read("dlq")
	if len(letters) != 2 {
		t.Fatalf("there are %d dead letters, not 2", len(letters))
	}
	for i, want := range []struct{ key, value, offset, reason string }{{"x", "a fail b", "1", "a bad word"}, {"y", "b panic a", "3", "a worse word"}} {
		r := letters[i]
		if string(r.Key) != want.key || string(r.Value) != want.value || header(r, "weir-offset") != want.offset ||
			header(r, "weir-topic") != a.topic("input") || header(r, "weir-partition") != "0" {
			t.Errorf("letter %d is %s=%s with %s", i, r.Key, r.Value, r.Headers)
		}
		expectPhrases(t, header(r, "weir-reason"), want.reason)
	}
}

func TestSkippingAFailedRecordLogsIt(t *testing.T) {
	a := newPoisonedApp(t, config.SkipOnError)
	expectPhrases(t, a.runToEnd(), "a bad word")
	a.expectExact()
	if letters := a.read("dlq"); len(letters) > 0 {
		t.Errorf("there are %d dead letters", len(letters))
	}
}

func TestStoppingAtAFailedRecordLosesNothing(t *testing.T) {
	a := newPoisonedApp(t, config.StopOnError)
	for range 2 {
		a.expectRefusal([]string{a.topic("input"), "offset 1", "a bad word"})
	}
	if echoed := a.read("echo"); len(echoed) != 1 {
		t.Errorf("%d lines were echoed, not just the one before the failure", len(echoed))
	}
	a.runToEnd(func(s *config.Settings) { s.OnError = config.DeadLetter })
	a.expectExact()
}

func TestOversizedOutputsAndValuesFollowTheErrorPolicy(t *testing.T) {
	a := newApp(t)
	notes := kstore.Define("notes", codec.String, codec.String)
	a.define = func(t *processor.Topology) {
		processor.Process(input.Read(t), "grow", func(c *processor.Context, emit processor.Emit[string, string]) (processor.Handler[string, string], error) {
			store := notes.Open(c)
			return func(r processor.Record[string, string]) error {
				note, _ := store.Get(r.Key)
				store.Put(r.Key, note+r.Value)
				if r.Value == "shout" {
					note = strings.Repeat("!", 2<<20)
				}
				emit(processor.WithValue(r, note))
				return nil
			}, nil
		}, notes).To(echo)
	}
	large := strings.Repeat("x", 600<<10)
	for _, values := range [][]string{{"a", large, large, "shout", "b"}, {"end"}} { // the second run restores
		for _, value := range values {
			testrig.Produce(t, a.brokers, a.topic("input"), kgo.KeyStringRecord("k", value))
		}
		a.runToEnd()
	}
	echoed, letters := a.read("echo"), a.read("dlq")
	if len(echoed) != 4 || string(echoed[2].Value) != "a"+large || string(echoed[3].Value) != "a"+large+"b" {
		t.Errorf("there are %d outputs, or the store and its changelog hold other values than they should", len(echoed))
	}
	if len(letters) != 2 || string(letters[0].Value) != large || string(letters[1].Value) != "shout" {
		t.Fatalf("there are %d dead letters, or they are not the two records to blame", len(letters))
	}
	expectPhrases(t, header(letters[0], "weir-reason"), "notes", "max.message.bytes")
	expectPhrases(t, header(letters[1], "weir-reason"), "too large", a.topic("echo"))
}
