package processor_test

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// scanned returns the keys that a scan finds, or else what stops the app.
func scanned[K any](c codec.Codec[K], keys []K, scan func(*kstore.Store[K, int64]) iter.Seq2[K, int64]) string {
	var found []K
	numbers := kstore.Define("numbers", c, codec.Int64)
	message, _ := stopOf(func(s stream) {
		process(s, func(ctx *processor.Context, _ emitText) handleText {
			store := numbers.Open(ctx)
			return func(text) error {
				for _, key := range keys {
					store.Put(key, 0)
				}
				for key := range scan(store) {
					found = append(found, key)
				}
				return nil
			}
		}, numbers)
	})
	return fmt.Sprint(found, message)
}

func TestAScanOfNumbersIsRightOrStops(t *testing.T) {
	type (
		store = *kstore.Store[int64, int64]
		seq   = iter.Seq2[int64, int64]
		pair  = codec.Pair[string, int64]
	)
	keys, pairs := []int64{-2, 1, 200, 300}, codec.PairOf(codec.String, codec.Int64)
	within := func(from, to pair) string {
		return scanned(pairs, []pair{{First: "a", Second: -2}, {First: "a", Second: 1}}, func(s *kstore.Store[pair, int64]) iter.Seq2[pair, int64] { return s.Range(from, to) })
	}
	for i, c := range []struct{ got, want string }{
		{scanned(codec.OrderedInt64, keys, func(s store) seq { return s.Range(-5, 250) }), "[-2 1 200]<nil>"},
		{scanned(codec.Int64, keys, func(s store) seq { return s.Range(0, 250) }), "[1 200]<nil>"},
		{scanned(codec.Int64, keys, func(s store) seq { return s.Range(-5, -1) }), "[-2]<nil>"},
		{scanned(codec.Int64, keys, func(s store) seq { return s.From(2) }), "[200 300]<nil>"},
		{scanned(codec.Int64, keys, func(s store) seq { return s.From(-5) }), "OrderedInt64"},
		{scanned(codec.Int64, keys, func(s store) seq { return s.Backward(-5, 250) }), "OrderedInt64"},
		{scanned(codec.Varint, keys, func(s store) seq { return s.Range(0, 250) }), "OrderedInt64"},
		{within(pair{First: "a", Second: -5}, pair{First: "a", Second: 5}), "OrderedInt64"},
		{within(pair{First: "a"}, pair{First: "b"}), "[{a 1} {a -2}]<nil>"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("case %d gave %s, want %s", i, c.got, c.want)
		}
	}
}

func TestADecoderThatKeepsItsInputStopsTheApp(t *testing.T) {
	aliasing := codec.Func(codec.Bytes.Append, func(src []byte) ([]byte, error) { return src, nil })
	expectStops(t, holdersOf(aliasing, bytes.Repeat([]byte("x"), 3)), true, "shares memory")
}
