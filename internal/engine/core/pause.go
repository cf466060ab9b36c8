package core

import "time"

// A pause is the time in which no commit begins. The tasks go on until their buffers are full.
type pause struct{ from, until time.Time }

func (p pause) holds(a *alarm) bool { return a.due(p.from) && !a.due(p.until) }

// Pause keeps commits from beginning between two times, unless the instance is stopping. It
// replaces any earlier one.
func (c *Core) Pause(from, until time.Time) { c.pause = pause{from, until} }
