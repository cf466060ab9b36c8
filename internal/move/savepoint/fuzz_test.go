package savepoint

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// FuzzSavepoint gives any header and any stream the checksums that they need.
func FuzzSavepoint(f *testing.F) {
	seed := newPlace(f)
	saver := seed.saver()
	saver.MaxPartBytes = 0
	info, err := saver.Write(f.Context(), sample("a", "orders", 0))
	seed.check(err)
	_, body, _ := bytes.Cut(seed.blobs[Folder(info.Name)+"/"+headerFile], []byte("\n"))
	stream, err := decoder().DecodeAll(seed.blobs[Folder(info.Name)+"/"+partFile(0)], make([]byte, 0, 1<<10))
	seed.check(err)
	f.Add(body, stream)
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	seed.check(err)

	f.Fuzz(func(t *testing.T, body, stream []byte) {
		p, part := newPlace(t), encoder.EncodeAll(stream, nil)
		h := new(header)
		if err := json.Unmarshal(body, h); err == nil {
			h.Parts = []uint32{h.partSum(0, part)}
			body, _ = json.Marshal(h)
		}
		p.blobs[headerFile], p.blobs[partFile(0)] = seal(version, body), part
		_, c, err := Find(t.Context(), p, "a")
		if err != nil {
			return
		}
		stores, badStore := contents(t.Context(), c.Stores)
		if _, badQueue := contents(t.Context(), c.Queues); badStore != nil || badQueue != nil {
			return
		}
		// What it takes, it can save again.
		c.At = noon
		again, err := Open(t.Context(), p, p.save(c).Name)
		p.check(err)
		if got, err := contents(t.Context(), again.Stores); err != nil || !slices.Equal(got, stores) {
			t.Fatalf("%q come back as %q and %v", stores, got, err)
		}
	})
}
