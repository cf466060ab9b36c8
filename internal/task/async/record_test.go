package async

import (
	"bytes"
	"testing"

	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// Any bytes are either refused or mean something that can be written and read again.
func FuzzRecord(f *testing.F) {
	raw := record.Raw{Key: []byte("key"), Value: []byte("value"), Headers: []record.Header{{Key: "header"}}, Time: 5}
	seed, _ := recordCodec{}.Append(nil, &Record{Raw: raw, Read: letter.Letter{Raw: raw, Topic: "input", Index: 2}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		r, err := recordCodec{}.Decode(data)
		if err != nil {
			return
		}
		written, _ := recordCodec{}.Append(nil, r)
		again, err := recordCodec{}.Decode(written)
		if err != nil {
			t.Fatal(err)
		}
		if rewritten, _ := (recordCodec{}).Append(nil, again); again.identity() != r.identity() || !bytes.Equal(rewritten, written) {
			t.Errorf("%+v came back as %+v", r, again)
		}
	})
}
