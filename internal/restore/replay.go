package restore

import (
	"fmt"

	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Replay applies a changelog to a copy.
type Replay struct {
	copy *state.Copy
	mark state.Mark
	// Discarded says why the copy that was there was thrown away, if one was.
	Discarded string
	empty     bool // nothing has been applied to the copy
}

// Begin keeps what the copy holds if that is usable, and else empties it.
func Begin(local *state.Copy, log Log) (*Replay, error) {
	r := &Replay{copy: local, mark: local.Mark()}
	reason := log.Unusable(r.mark)
	if reason == "" {
		r.mark.Offset = max(r.mark.Offset, log.Start) // past a last marker
		return r, nil
	}
	if !r.mark.AsOf.IsZero() || r.mark.Sources != nil { // a global store may have had the name
		r.Discarded = reason
		if err := local.Wipe(); err != nil {
			return nil, err
		}
	}
	// The mark goes in before any data, so a copy with no mark is always empty.
	r.empty = true
	r.mark = state.Mark{TopicID: log.Topic.ID, Offset: log.Start, AsOf: log.At}
	return r, local.Writer().Close(r.mark)
}

// Offset returns where the replay has got to.
func (r *Replay) Offset() int64 { return r.mark.Offset }

// Apply returns after this many records, so that its caller can stop or report.
const recordsAtOnce = 20_000

// Apply writes records that have arrived, and reports whether there may be more.
// Log is the newest that is known of the changelog.
func (r *Replay) Apply(reader record.Cursor, log Log) (more bool, _ error) {
	w := r.copy.Writer()
	reached, more, err := r.read(reader, log, func(key, value []byte) error {
		w.Set(key, value)
		return nil
	})
	if closeErr := w.Close(reached); closeErr != nil {
		return false, closeErr
	}
	r.mark, r.empty = reached, false
	return more, err
}

func (r *Replay) read(reader record.Cursor, log Log, set func(key, value []byte) error) (reached state.Mark, more bool, err error) {
	reached = r.mark
	for range recordsAtOnce {
		var raw *record.Raw
		if raw, err = reader.Next(); raw != nil {
			err = apply(raw, set)
		}
		if err != nil {
			err = fmt.Errorf("%s, partition %d, offset %d: %w", log.Topic.Kafka, r.copy.Partition, reached.Offset, err)
			break
		}
		if reached.Offset, more = reader.Position(), raw != nil; !more {
			break
		}
	}
	if reached.Offset >= log.End {
		reached.AsOf = log.At
	}
	return reached, more, err
}

func apply(raw *record.Raw, set func(key, value []byte) error) (err error) {
	value := raw.Value
	if value != nil {
		if value, err = wire.ChangedValue(value); err != nil {
			return err
		}
	}
	return set(raw.Key, value)
}
