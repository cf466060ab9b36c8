package state

import "slices"

// evict is the clock algorithm: the hand spares an entry that was used since it last
// came by. It ends the lap that it is on, and two more then find all that can go.
// If unwritten entries may go too, it returns them to be written.
func (c *cache) evict(share float64, spills bool) (unwritten []*entry) {
	keep := int(float64(len(c.ring)) * (1 - share))
	c.hand = min(c.hand, len(c.ring))
	for laps := 0; laps <= 2 && len(c.ring) > keep; {
		if c.hand == 0 {
			c.hand, laps = len(c.ring), laps+1
			continue
		}
		c.hand--
		switch e := c.ring[c.hand]; {
		case e.dirty || e.unwritten && !spills:
		case e.used:
			e.used = false
		default:
			c.complete = false
			c.remove(e)
			if e.unwritten {
				unwritten = append(unwritten, e)
			}
		}
	}
	if len(c.ring) <= keep { // else a commit must come first, and they would only be read again until then
		c.shedStretches()
	}
	c.touched = slices.DeleteFunc(c.touched, c.evicted)
	if len(unwritten) > 0 {
		c.pending, c.spilled = slices.DeleteFunc(c.pending, c.evicted), true
	}
	if len(c.ring) < cap(c.ring)/4 {
		c.shrink()
	}
	return unwritten
}

// shrink gives back the room that many more entries once took. A map never does by itself.
func (c *cache) shrink() {
	c.ring, c.touched, c.pending, c.prepared = slices.Clone(c.ring), slices.Clone(c.touched), slices.Clone(c.pending), nil
	c.entries = make(map[string]*entry, len(c.ring))
	for _, e := range c.ring {
		c.entries[e.key] = e
	}
}

func (c *cache) evicted(e *entry) bool { return e.place >= len(c.ring) || c.ring[e.place] != e }

func (c *cache) forget() {
	c.clearTouched()
	for _, e := range slices.Backward(c.ring) {
		c.remove(e)
	}
}
