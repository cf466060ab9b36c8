package kstore_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type pair = codec.Pair[string, string]

func TestPrefixScansFindJustTheirKeys(t *testing.T) {
	words := kstore.Define("words", codec.String, codec.None)
	pairs := kstore.Define("pairs", codec.PairOf(codec.String, codec.String), codec.None)
	r := newRig(t, []processor.Resource{words, pairs})
	r.do(func(c *processor.Context) {
		for _, first := range texts {
			words.Open(c).Put(first, struct{}{})
			for _, second := range texts {
				pairs.Open(c).Put(pair{First: first, Second: second}, struct{}{})
			}
		}
	})
	scanned := map[string][2][]string{}
	r.do(func(c *processor.Context) {
		for _, prefix := range texts {
			var begun, seconds []string
			for word := range words.Open(c).Prefix(prefix) {
				begun = append(begun, word)
			}
			for key := range kstore.WithFirst(pairs.Open(c), prefix) {
				seconds = append(seconds, key.Second)
			}
			scanned[prefix] = [2][]string{begun, seconds}
		}
	})
	for _, prefix := range texts {
		want := slices.DeleteFunc(slices.Clone(texts), func(word string) bool { return !strings.HasPrefix(word, prefix) })
		if got := scanned[prefix]; !slices.Equal(got[0], want) || !slices.Equal(got[1], texts) {
			t.Errorf("%q: got %q, want %q and %q", prefix, got, want, texts)
		}
	}
}

func TestAPrefixThatWouldMissKeysStopsTheApp(t *testing.T) {
	words := kstore.Define("words", codec.JSON[string](), codec.None)
	pairs := kstore.Define("pairs", codec.JSON[pair](), codec.None)
	for _, scan := range []func(*processor.Context){
		func(c *processor.Context) { words.Open(c).Prefix("a") },
		func(c *processor.Context) { kstore.WithFirst(pairs.Open(c), "a") },
	} {
		r, stopped := new(rig), &fatalities{T: t}
		r.Driver = processortest.New(stopped, r.define(words, pairs))
		func() {
			defer func() { _ = recover() }()
			r.do(scan)
		}()
		if !strings.Contains(stopped.reason, "would miss keys") {
			t.Errorf("got %q", stopped.reason)
		}
	}
}

// fatalities keeps the reason for which a driver would end the test.
type fatalities struct {
	*testing.T
	reason string
}

func (f *fatalities) Fatal(args ...any) {
	f.reason = fmt.Sprint(args...)
	panic(f.reason)
}
