package checkpoint

import (
	"bytes"
	"testing"
)

// Nothing is accepted but what was written, and only in its own place.
func FuzzFormat(f *testing.F) {
	written := manifest{Layers: []layer{{ID: "base", Chunks: 2, Bytes: 10, Entries: 1}}}
	f.Add([]byte(written.encode("here")))
	f.Add([]byte("weir 2"))
	f.Add(sealChunk("here", "0", []byte("table")))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if m, err := decode("here", string(stored)); err == nil {
			if _, err := decode("there", string(stored)); err == nil || m.encode("here") != string(stored) {
				t.Errorf("%q was accepted as %+v", stored, m)
			}
		}
		if table, err := openChunk("here", "0", stored); err == nil && !bytes.Equal(sealChunk("here", "0", bytes.Clone(table)), stored) {
			t.Errorf("%q was accepted as %q", stored, table)
		}
	})
}
