package task

// Where a topic's times are in its values, a tombstone has only the time at which it was
// written. That may be years after the events, as when history is loaded, and the records
// behind it would then wait for all of the other inputs. So it is no later than the next
// record that has a value, and it moves no watermark.

// headIsUndated reports whether the head has no contents to take its time from.
func (in *input) headIsUndated() bool {
	return in.head.Value == nil && in.op.Source.SetsTime && !in.packed && !in.returns
}

// maxTombstones bounds those in a row that are read to find that record.
const maxTombstones = 4096

// dateTombstone gives the head its time, unless that hangs on a record that is on its way.
func (in *input) dateTombstone() (known bool, err error) {
	next, found, known, err := in.peek(maxTombstones, func(int64) bool { return true })
	at := in.writtenAt
	if found || len(in.lookahead.ahead) == maxTombstones {
		at = min(at, next)
	}
	in.head.Time = max(at, in.position.Watermark, min(in.writtenAt, max(in.lastTime, 0)))
	return known, err
}
