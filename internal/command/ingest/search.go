package ingest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
)

// kinship is how many records two files must begin with alike to be taken for versions of
// one. It is a power of two, so that all progress that is further on has a digest there.
const kinship = 16

// A placed record is one with the position after it.
type placed struct {
	record *kgo.Record
	at     position
}

// A search finds the unfinished load that a file goes on from: the longest that the file
// begins with. Records are held back while they may turn out to be loaded already.
//
// A file that differs from all of them is a new one, unless it has the path of one, or its
// first records. It has then been changed, and there is no telling which records are new.
type search struct {
	// candidates agree with the file so far, and are further on.
	candidates []*progress
	// found is the longest progress that the file has begun with so far, or nil.
	found *progress
	// held has the records after found. It is whole unless kin is set.
	held []placed
	// kin is progress that the file must either go on from or be refused for.
	kin *progress
}

func newSearch(unclaimed []*progress, path string) *search {
	samePath := slices.DeleteFunc(slices.Clone(unclaimed), func(p *progress) bool { return path == "" || p.Path != path })
	if len(samePath) > 0 {
		return &search{candidates: samePath, kin: samePath[0]}
	}
	return &search{candidates: slices.Clone(unclaimed)}
}

// add takes the file's next record, and reports whether the search is over.
func (s *search) add(next placed) (over bool) {
	s.held = append(s.held, next)
	s.candidates = slices.DeleteFunc(s.candidates, func(p *progress) bool {
		agrees, reached := p.mayFollow(&next.at), p.Records == next.at.Records
		if agrees && reached {
			s.found, s.held, s.kin = p, nil, nil
		}
		return !agrees || reached
	})
	if len(s.candidates) > 0 && len(s.held) >= kinship {
		s.held, s.kin = s.held[:0], s.candidates[0]
	}
	return len(s.candidates) == 0
}

// refusal returns why the file cannot be loaded, once the search or the file is over.
func (s *search) refusal() error {
	if s.kin == nil {
		return nil
	}
	return ChangedError{fmt.Errorf("an unfinished load has written %d records of %s, and this input is like it but not the same: "+
		"load the text as it was, to go on; or give --afresh, to write all of this beside those records", s.kin.Records, cmp.Or(s.kin.Path, "a stream"))}
}

// A ChangedError refuses a file that has changed since a load of it was cut short.
type ChangedError struct{ error }
