package task_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

var errBad = errors.New("it is bad")

func TestAFailureCostsAFoldFewOutputs(t *testing.T) {
	sums := kstore.Define("sums", codec.String, codec.Int64)
	r := newRig(t, 1, func(t *processor.Topology) {
		totals := processor.Fold(topic("in").Read(t), sums, func(sum int64, value string) (int64, error) {
			if value == "bad" {
				return 0, errBad
			}
			return sum + 1, nil
		})
		processor.MapValues(totals, func(_ string, sum int64) (string, error) { return fmt.Sprint(sum), nil }).To(topic("out"))
	})
	for i := 1; i <= 10_000; i++ {
		r.send("in", "key", map[bool]string{true: "bad", false: "good"}[i%1000 == 0], i)
	}
	r.run()
	r.check(r.stopped)
	if outputs := r.values("out"); len(outputs) > 24 || outputs[len(outputs)-1] != "9990" || len(r.reasons()) != 10 {
		t.Errorf("%d outputs end in %s, and there are %d letters", len(outputs), outputs[len(outputs)-1], len(r.reasons()))
	}
}

// A list fails only when it is encoded, once it is too long or has a bad item.
type listRig struct {
	*rig
	folds, encodings int
}

func newListRig(t *testing.T, limit int) *listRig {
	r := new(listRig)
	lists := kstore.Define("lists", codec.String, codec.Func(
		func(dst []byte, list []string) ([]byte, error) {
			if r.encodings++; len(list) > limit || slices.Contains(list, "bad") {
				return nil, errBad
			}
			return append(dst, strings.Join(list, " ")...), nil
		},
		func(src []byte) ([]string, error) { return strings.Fields(string(src)), nil },
	))
	values := codec.Func(codec.String.Append, func(src []byte) (string, error) {
		if string(src) == "unreadable" {
			return "", errBad
		}
		return string(src), nil
	})
	r.rig = newRig(t, 1, func(t *processor.Topology) {
		grown := processor.Fold(processor.NewTopic("in", codec.String, values).Read(t), lists, func(list []string, value string) ([]string, error) {
			if r.folds++; r.folds > 100_000 {
				r.t.Fatal("the task goes round and round")
			}
			if value == "refused" {
				return nil, errBad
			}
			return append(list, value), nil
		})
		processor.MapValues(grown, func(_ string, list []string) (string, error) { return strings.Join(list, " "), nil }).To(topic("out"))
	})
	r.settings.OnError = config.DeadLetter
	return r
}

func TestAListThatIsFullCostsEachFailureAboutOneRecord(t *testing.T) {
	const limit, extra = 4000, 417
	r := newListRig(t, limit)
	for i := range limit + extra {
		r.send("in", "full", "x", i)
	}
	r.send("in", "next", "y", limit+extra)
	r.run()
	r.check(r.stopped)
	if outputs := r.values("out"); outputs[len(outputs)-1] != "y" || len(r.reasons()) != extra {
		t.Errorf("the last output is %.9q, and there are %d letters", outputs[len(outputs)-1], len(r.reasons()))
	}
	if r.encodings > 2*extra+100 || r.folds > 4*(limit+extra) {
		t.Errorf("it took %d encodings and %d folds", r.encodings, r.folds)
	}
}

// failures has values that fail in encoding, in the handler and in decoding.
var failures = []string{"bad", "refused", "unreadable"}

func TestEveryShortRunOfFailuresIsPassed(t *testing.T) {
	const length = 4
	kinds := append([]string{"good"}, failures...)
	for n := range 1 << (2 * length) {
		r := newListRig(t, length)
		var sent, good []string
		for i := range length {
			sent = append(sent, kinds[n>>(2*i)&3])
			if r.send("in", "key", sent[i], i); sent[i] == "good" {
				good = append(good, "good")
			}
		}
		r.run()
		r.check(r.stopped)
		outputs := append([]string{""}, r.values("out")...)
		if last := outputs[len(outputs)-1]; last != strings.Join(good, " ") || len(r.reasons()) != length-len(good) {
			t.Fatalf("%s give %q and %d letters", sent, last, len(r.reasons()))
		}
	}
}

func TestOnlyBadRecordsAreLostHoweverTheyAreSpread(t *testing.T) {
	const records = 1500
	for seed := range uint64(12) {
		r, random := newListRig(t, records), rand.New(rand.NewPCG(seed, 0))
		want, bad := map[string][]string{}, 0
		for i := range records {
			key, value := strconv.Itoa(random.IntN(20)), strconv.Itoa(i)
			if random.IntN(2<<seed) == 0 {
				value, bad = failures[random.IntN(len(failures))], bad+1
			} else {
				want[key] = append(want[key], value)
			}
			r.send("in", key, value, i)
		}
		r.run()
		r.check(r.stopped)
		got := map[string]string{}
		for _, raw := range r.read("out") {
			got[string(raw.Key)] = string(raw.Value)
		}
		for key, list := range want {
			if got[key] != strings.Join(list, " ") {
				t.Fatalf("seed %d: key %s has %s, want %s", seed, key, got[key], list)
			}
		}
		if len(r.reasons()) != bad || r.folds > 12*records {
			t.Errorf("seed %d: %d bad records gave %d letters, in %d folds", seed, bad, len(r.reasons()), r.folds)
		}
	}
}
