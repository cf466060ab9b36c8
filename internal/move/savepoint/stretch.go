package savepoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A stretch is what is left of one partition.
type stretch struct {
	*reader
	// held has been read, and the stream from next up to end has not.
	held      []byte
	next, end int64
}

// fill holds at least some bytes, or all that are left. It copies only what lies across parts.
func (s *stretch) fill(ctx context.Context, wanted int) error {
	for len(s.held) < wanted && s.next < s.end {
		part, err := s.part(ctx, int(s.next/s.PartBytes))
		if err != nil {
			return err
		}
		part = part[s.next%s.PartBytes:]
		n := min(int64(len(part)), s.end-s.next)
		if len(s.held) == 0 {
			s.held = part[:n:n]
		} else {
			n = min(n, int64(wanted-len(s.held)))
			s.held = append(s.held, part[:n]...)
		}
		s.next += n
	}
	return nil
}

// take returns the next entry.
func (s *stretch) take(ctx context.Context) (key, value []byte, _ error) {
	var lengths [2]uint64
	for i := range lengths {
		for shift := 0; ; shift += 7 {
			if err := s.fill(ctx, 1); err != nil || len(s.held) == 0 || shift > 28 {
				return nil, nil, cmp.Or(err, s.malformed())
			}
			b := s.held[0]
			s.held, lengths[i] = s.held[1:], lengths[i]|uint64(b&0x7F)<<shift
			if b < 0x80 {
				break
			}
		}
	}
	size := lengths[0] + lengths[1]
	if size > maxEntryBytes || int64(size) > int64(len(s.held))+s.end-s.next {
		return nil, nil, s.malformed()
	}
	if err := s.fill(ctx, int(size)); err != nil {
		return nil, nil, err
	}
	key, value, s.held = s.held[:lengths[0]:lengths[0]], s.held[lengths[0]:size:size], s.held[size:]
	return key, value, nil
}

func (r *reader) malformed() error {
	return damaged(r.folder.name, fmt.Errorf("an entry is %w", wire.ErrMalformed))
}

// entries yields those of a stretch. In a queue, their keys are their offsets.
func (r *reader) entries(ctx context.Context, from, to int64, queue bool) cut.Records {
	return func(yield func(*record.Raw, error) bool) {
		var (
			s        = stretch{reader: r, next: from, end: to}
			raw      record.Raw
			previous []byte // no later entry is written over it
		)
		for len(s.held) > 0 || s.next < s.end {
			key, value, err := s.take(ctx)
			if err == nil && (previous != nil && bytes.Compare(previous, key) >= 0 || queue && len(key) != 8) {
				err = r.malformed()
			}
			if err != nil {
				yield(nil, err)
				return
			}
			raw, previous = record.Raw{Key: key, Value: value}, key
			if queue {
				raw.Key, raw.Offset = nil, int64(binary.BigEndian.Uint64(key))
			}
			if !yield(&raw, nil) {
				return
			}
		}
	}
}
