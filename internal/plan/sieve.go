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
	// Undone has what was written after each savepoint that the app has gone back to.
	Undone []Undone `json:"undone,omitempty"`
}

// Undone are the records from some offsets on that an app has written before a generation.
type Undone struct {
	App    string  `json:"app"`
	Before int     `json:"before"`
	From   []int64 `json:"from"`
	// Below is where they end if App is empty, as it is for those that do not say who wrote them.
	Below []int64 `json:"below,omitempty"`
}

// Has reports whether a record is one of them.
func (u Undone) Has(w wire.Writer, partition int32, offset int64) bool {
	if u.App == "" && (int(partition) >= len(u.Below) || offset >= u.Below[partition]) {
		return false
	}
	return w.App == u.App && w.Generation < u.Before && (int(partition) >= len(u.From) || offset >= u.From[partition])
}

// A Sieve tells what is left over in one input.
type Sieve struct {
	Leftovers
	// writer is set if the app's earlier generations have written the input. It has the one
	// in which the state began.
	writer *wire.Writer
}

// SieveOf returns an input's.
func (g *Graph) SieveOf(t *Topic) Sieve {
	s := Sieve{Leftovers: t.Leftovers}
	if t.IsInput() && t.IsReadBack() && g.App.Generation > 0 {
		s.writer = &wire.Writer{App: g.App.ID, Generation: g.App.Generation - g.App.Moved}
	}
	return s
}

// Catches reports whether a record is left over.
func (s Sieve) Catches(partition int32, raw *record.Raw) bool {
	if _, listed := slices.BinarySearch(s.Offsets[partition], raw.Offset); listed || s.writer == nil {
		return listed
	}
	_, mark := record.CutHeader(raw.Headers, wire.WriterHeader)
	writer := wire.ParseWriter(string(mark))
	return int(partition) < len(s.Below) && raw.Offset < s.Below[partition] || writer.App == s.writer.App && writer.Generation < s.writer.Generation ||
		slices.ContainsFunc(s.Undone, func(u Undone) bool { return u.Has(writer, partition, raw.Offset) })
}

// Sift returns a reader of a partition that leaves out what is left over.
func (s Sieve) Sift(partition int32, r record.Reader) record.Reader {
	if s.writer == nil && len(s.Offsets[partition]) == 0 {
		return r
	}
	return &sifted{r, s, partition}
}

type sifted struct {
	record.Reader
	sieve     Sieve
	partition int32
}

func (s *sifted) Next() (*record.Raw, error) {
	for {
		raw, err := s.Reader.Next()
		if raw == nil || !s.sieve.Catches(s.partition, raw) {
			return raw, err
		}
	}
}
