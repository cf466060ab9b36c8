package plan

import (
	"slices"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Leftovers are what earlier generations of an app put in one of its inputs. A replay
// passes over them, or it would count them twice. Each field is by partition.
type Leftovers struct {
	// Below has offsets under which every record is the app's own, though none says so.
	Below []int64 `json:"below,omitempty"`
	// Offsets has, in order, those of letters that were resent to the input itself, and of
	// a global store's records that were discarded.
	Offsets map[int32][]int64 `json:"offsets,omitempty"`
}

// Sieve returns a reader of a topic that leaves out what is left over.
func (g *Graph) Sieve(t *Topic, partition int32, r record.Reader) record.Reader {
	s := &sieve{Reader: r, offsets: t.Leftovers.Offsets[partition]}
	if t.IsInput() && t.IsReadBack() && g.App.Generation > 0 {
		s.writer = g.App.Writer()
		if int(partition) < len(t.Leftovers.Below) {
			s.below = t.Leftovers.Below[partition]
		}
	} else if len(s.offsets) == 0 {
		return r
	}
	return s
}

type sieve struct {
	record.Reader
	writer  wire.Writer
	below   int64
	offsets []int64
}

func (s *sieve) Next() (*record.Raw, error) {
	for {
		raw, err := s.Reader.Next()
		if raw == nil || !s.isLeftover(raw) {
			return raw, err
		}
	}
}

func (s *sieve) isLeftover(raw *record.Raw) bool {
	_, listed := slices.BinarySearch(s.offsets, raw.Offset)
	_, mark := record.CutHeader(raw.Headers, wire.WriterHeader)
	writer := wire.ParseWriter(string(mark))
	return listed || raw.Offset < s.below || writer.App == s.writer.App && writer.Generation < s.writer.Generation
}
