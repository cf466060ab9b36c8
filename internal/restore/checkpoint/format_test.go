package checkpoint

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/state"
)

// What was written is read back the same. Nothing else is accepted, and nothing
// outside its own place.
func FuzzFormat(f *testing.F) {
	f.Add([]byte(manifestFrom([]byte("base"), 10).encode("here")), int64(0))
	f.Add([]byte("weir 2"), int64(-1))
	f.Add(sealChunk("here", "0", []byte("table")), int64(1)<<53+1)
	f.Add([]byte{}, int64(2))
	f.Fuzz(func(t *testing.T, data []byte, number int64) {
		expectManifestReadBack(t, manifestFrom(data, number))
		expectChunkReadBack(t, data)

		if m, err := decode("here", string(data)); err == nil {
			if m.encode("here") != string(data) {
				t.Errorf("%q was accepted as %+v", data, m)
			}
			expectManifestReadBack(t, m)
		}
		if table, err := openChunk("here", "0", data); err == nil && !bytes.Equal(sealChunk("here", "0", bytes.Clone(table)), data) {
			t.Errorf("%q was accepted as %q", data, table)
		}
	})
}

// manifestFrom makes a valid manifest out of any input.
func manifestFrom(data []byte, number int64) *manifest {
	m := &manifest{Mark: state.Mark{Offset: number, AsOf: time.Unix(0, number).UTC(), Reloads: len(data)}}
	copy(m.Mark.TopicID[:], data)
	for tier := range 1 + len(data)%3 {
		m.Layers = append(m.Layers, layer{ID: hex.EncodeToString(data), Chunks: len(data), Bytes: number, Entries: number / 2, Tier: tier})
	}
	return m
}

func expectManifestReadBack(t *testing.T, written *manifest) {
	stored := written.encode("here")
	read, err := decode("here", stored)
	if err != nil || !reflect.DeepEqual(read.Mark, written.Mark) || !reflect.DeepEqual(read.Layers, written.Layers) {
		t.Errorf("%+v was read back as %+v: %v", written, read, err)
	}
	if _, err := decode("there", stored); err == nil {
		t.Errorf("%q was accepted in another place", stored)
	}
}

func expectChunkReadBack(t *testing.T, table []byte) {
	chunk := sealChunk("here", "0", bytes.Clone(table))
	if read, err := openChunk("here", "0", chunk); err != nil || !bytes.Equal(read, table) {
		t.Errorf("%q was read back as %q: %v", table, read, err)
	}
	if _, err := openChunk("here", "1", chunk); err == nil {
		t.Errorf("%q was accepted in another place", chunk)
	}
}
