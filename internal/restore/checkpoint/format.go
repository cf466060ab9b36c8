package checkpoint

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
)

// Version is the newest format of a checkpoint. It covers the manifest, the tables
// and the layout of the keys in them.
const Version = 1

var (
	errDamaged    = errors.New("the checkpoint is damaged")
	errIncomplete = fmt.Errorf("%w: chunks are gone", errDamaged)
)

func errGone(key, field string) error {
	return fmt.Errorf("%w: chunk %s of %s is gone", errDamaged, field, key)
}

// A manifest lists a checkpoint's layers: the base, and then the deltas, oldest first.
type manifest struct {
	Mark   state.Mark `json:"mark"`
	Layers []layer    `json:"layers"`

	// stored is the text that this one was read from, or must replace; "" for none.
	stored string
}

// A layer is one sorted run, in chunks.
type layer struct {
	ID      string `json:"id"`
	Chunks  int    `json:"chunks"`
	Bytes   int64  `json:"bytes"`
	Entries int64  `json:"entries"`
	// Tier is how often a delta's entries have been merged.
	Tier int `json:"tier,omitempty"`
	// Horizon is, for a base, the uploader's in Unix milliseconds. It has no value that was deleted before that.
	Horizon int64 `json:"horizon,omitempty"`
}

func sizeOf(layers []layer) (bytes, entries int64) {
	for _, l := range layers {
		bytes, entries = bytes+l.Bytes, entries+l.Entries
	}
	return bytes, entries
}

func (l layer) in(layers []layer) bool { return slices.Contains(layers, l) }

// A place is where a server has the checkpoint of one copy.
type place string

func (p place) of(l layer) string { return string(p) + ":" + l.ID }

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checksum also covers where the data belongs, so that it is good nowhere else.
func checksum(where string, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(where), castagnoli), castagnoli, data)
}

// encode returns "weir VERSION CHECKSUM JSON". Every version begins with the first
// two words.
func (m *manifest) encode(at place) string {
	body, _ := json.Marshal(m) // it has no type that can fail
	return fmt.Sprintf("weir %d %08x %s", Version, checksum(string(at), body), body)
}

// decode returns a manifest that can be replaced, even with an error.
func decode(at place, stored string) (*manifest, error) {
	m := &manifest{stored: stored}
	words := strings.SplitN(stored, " ", 4)
	if len(words) > 1 && words[0] == "weir" {
		version, _ := strconv.Atoi(words[1])
		if err := wire.CheckVersion("the checkpoint", version, Version); errors.Is(err, wire.ErrNewer) {
			return m, err
		}
	}
	if len(words) < 4 || json.Unmarshal([]byte(words[3]), m) != nil || m.encode(at) != stored || len(m.Layers) == 0 {
		return &manifest{stored: stored}, fmt.Errorf("%w: its manifest fails its checksum", errDamaged)
	}
	return m, nil
}

// A chunk is a sorted table and then its checksum.
func sealChunk(key, field string, table []byte) []byte {
	return binary.BigEndian.AppendUint32(table, checksum(key+" "+field, table))
}

func openChunk(key, field string, chunk []byte) (table []byte, err error) {
	end := len(chunk) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(chunk[end:]) != checksum(key+" "+field, chunk[:end]) {
		return nil, fmt.Errorf("%w: chunk %s of %s fails its checksum", errDamaged, field, key)
	}
	return chunk[:end], nil
}
