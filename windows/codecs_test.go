package windows

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/weirstream/weir/codec"
)

// Any bytes are either refused or mean something that can be written and read again.
func FuzzCodecs(f *testing.F) {
	for size := range 40 {
		f.Add(make([]byte, size))
		f.Add(bytes.Repeat([]byte{1}, size))
		f.Add(append([]byte("\x00"+extended), bytes.Repeat([]byte{1}, size)...))
		f.Add(append([]byte(extended), bytes.Repeat([]byte{1}, size)...))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		expectStable(t, data, slotCodec{})
		expectStable(t, data, closeTimerCodec{})
		expectStable(t, data, momentCodec{})
		expectStable(t, data, joinTimerCodec{})
		expectStable(t, data, positionCodec)
		expectStable(t, data, runBookCodec)
		expectStable(t, data, runCodec)
		expectStable(t, data, stepCodec(codec.Varint))
		expectStable(t, data, versionCodec(codec.Varint))
		expectStable(t, data, storedCodec(codec.Varint))
		expectStable(t, data, &paneKeyCodec[string]{codec.String})
		expectStable(t, data, entryCodec[string, string]{codec.String, codec.String})
		expectStable(t, data, KeyCodec(codec.PairOf(codec.String, codec.PairOf(codec.Int32, codec.Bytes))))
	})
}

func TestCellsWithNoHeadersCostWhatTheyDid(t *testing.T) {
	encoded, err := cellCodec(codec.String).Append(nil, cell[string]{part: part[string]{"v", 3, true}})
	if err != nil || string(encoded) != "\x06v" {
		t.Errorf("a cell is stored as %q: %v", encoded, err)
	}
	type before struct {
		Value, Time int64
		Filled      bool
		Bytes       []byte
	}
	for _, is := range []reflect.Type{reflect.TypeFor[row[int64]](), reflect.TypeFor[stored[int64]]()} {
		if is.Size() > reflect.TypeFor[before]().Size() {
			t.Errorf("%v takes %d bytes", is, is.Size())
		}
	}
}

func expectStable[T any](t *testing.T, data []byte, c codec.Codec[T]) {
	value, err := c.Decode(data)
	if err != nil {
		return
	}
	encoded, err := c.Append(nil, value)
	if again, againErr := c.Decode(encoded); err != nil || againErr != nil || !reflect.DeepEqual(again, value) {
		t.Errorf("%#v came back as %#v: %v, %v", value, again, err, againErr)
	}
}
