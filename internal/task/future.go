package task

import "github.com/weirstream/weir/internal/wire/record"

// No record moves time past the wall clock, or one wrong clock would make all the others
// late. Nor does one far ahead move it up to the wall clock, since those behind it in a
// backlog are older than that. Its time is kept until it comes true, or the next record shows
// it wrong. If all of a partition's records are ahead, time follows the wall clock from behind.
const (
	usualSkew    = 1000 // milliseconds
	skewPatience = 5000
)

// A future is a run of records whose times have yet to come.
type future struct {
	time    int64 // the latest
	records int
	since   int64
	margin  int64
}

// moveOn takes a time that a record claims for its partition.
func (c *clock) moveOn(in *input, time int64) {
	if time <= c.now {
		in.future.records = 0
		c.raise(in, time-in.lag())
		return
	}
	f := &in.future
	if f.records == 0 {
		*f = future{time: time, since: c.now}
	}
	f.time, f.margin = max(f.time, time), 0
	f.records++
	if time-c.now > usualSkew {
		f.margin = skewPatience
	}
	c.catchUp(in)
}

// catchUp moves time on by as much of a future as has come true.
func (c *clock) catchUp(in *input) {
	switch f := &in.future; {
	case f.records == 0:
	case f.time <= c.now:
		f.records = 0
		c.raise(in, f.time-in.lag())
	case f.margin == 0, f.records > 1 && c.now-f.since >= f.margin:
		c.raise(in, c.now-f.margin-in.lag())
	}
}

// catchUpAt returns when catchUp next has something to do.
func (c *clock) catchUpAt(in *input) int64 {
	switch f := &in.future; {
	case f.records == 0 || !in.timed:
		return never
	case f.records == 1:
		return f.time
	default:
		return min(f.time, c.now+usualSkew)
	}
}

func (in *input) lag() int64 {
	if in.op.Source.SetsWatermark {
		return 0
	}
	return in.op.Source.Lag
}

// highest returns the highest event time that the input has reached.
func (in *input) highest() int64 {
	if in.op.Source.SetsWatermark || in.position.Watermark == record.NoTime {
		return record.NoTime
	}
	return in.position.Watermark + in.op.Source.Lag
}

// maxWrongClocks bounds the records in a row that are read to find one with a right clock.
const maxWrongClocks = 64

// placeInTime returns the time by which the head is ordered among other partitions' records.
// One that is far ahead would hold its partition back until all the others had been read, so
// it goes halfway between its neighbours. Known is false while the next may be on its way.
func (c *clock) placeInTime(in *input) (time int64, known bool, _ error) {
	next, found, known, err := in.peek(maxWrongClocks, func(time int64) bool { return time <= c.now+usualSkew })
	if !found {
		return in.headTime, known, err
	}
	return in.between(next), true, nil
}
