package manifest

import "time"

// A Pause asks the instances to begin no commit for a while, so that a cut can be taken. It is
// an appointment, as they hear of it at different times, and it ends by itself. No result depends
// on their keeping it: package cut checks that nothing has moved.
type Pause struct {
	From time.Time     `json:"from"`
	For  time.Duration `json:"for"`
}

// Equal reports whether two are the same. Either may be nil.
func (p *Pause) Equal(other *Pause) bool {
	return p == other || p != nil && other != nil && p.From.Equal(other.From) && p.For == other.For
}

// Over reports whether it has ended by a time, or is nil.
func (p *Pause) Over(now time.Time) bool { return p == nil || !now.Before(p.From.Add(p.For)) }
