package processor_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A value is decoded only after an eviction or a rollback, so the order of decoding shows both.
func TestTheSameInputEvictsTheSameKeys(t *testing.T) {
	run := func() (decoded []string) {
		traced := codec.Func(codec.String.Append, func(src []byte) (string, error) {
			decoded = append(decoded, string(src))
			return string(src), nil
		})
		d := drive(t, func(s stream) stream {
			for _, name := range []string{"a", "b", "c"} {
				definition := kstore.Define(name, codec.String, traced)
				s = process(s, func(c *processor.Context, emit emitText) handleText {
					store := definition.Open(c)
					return func(r text) error {
						if _, ok := store.Get(r.Key); !ok {
							store.Put(r.Key, name+r.Key)
						}
						emit(r)
						return nil
					}
				}, definition, processor.KeepsKey)
			}
			return s
		}, processortest.TinyCaches())
		for i := range 200 {
			processortest.Send(d, input, text{Key: fmt.Sprint(i * i % 7)})
		}
		return decoded
	}
	first, second := run(), run()
	if len(first) == 0 || !slices.Equal(first, second) {
		t.Errorf("one run decoded\n%v\nand the next\n%v", first, second)
	}
}
