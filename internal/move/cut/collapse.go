package cut

import (
	"cmp"
	"context"

	"github.com/weirstream/weir/internal/wire/record"
)

const pileBytes = 2 << 20

// Collapse yields each key's last value among some changes, in order, unless that is a deletion.
func (s *Scratch) Collapse(ctx context.Context, changes Records) Records {
	return func(yield func(*record.Raw, error) bool) {
		sorter := s.db.Sorter(pileBytes)
		defer sorter.Close()
		for raw, err := range changes {
			if err == nil {
				err = sorter.Add(raw.Key, raw.Value)
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		var raw record.Raw
		for raw.Key, raw.Value = range sorter.Sorted() {
			if ctx.Err() != nil {
				break
			}
			if raw.Value != nil && !yield(&raw, nil) {
				return
			}
		}
		if err := cmp.Or(sorter.Err(), ctx.Err()); err != nil {
			yield(nil, err)
		}
	}
}
