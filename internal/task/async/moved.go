package async

import (
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// Move reads a stored record, and returns it as another task must store it.
//
// A step holds its watermark at that of its oldest record, which is the lowest only as long as
// they have all come to one task. So one that has moved holds it back altogether.
func Move(stored []byte) (_ *Record, moved []byte, _ error) {
	r, err := recordCodec{}.Decode(stored)
	if err != nil {
		return nil, nil, err
	}
	r.watermark = record.NoTime
	moved, err = recordCodec{}.Append(nil, r)
	return r, moved, err
}

// Cause is zero unless the step keeps order.
func (r *Record) Cause() wire.Cause { return r.ticket.Cause }
