package metrics

import (
	"maps"
	"slices"
	"time"
)

// Figures has a count for each step.
type Figures map[string]float64

// Add adds a multiple of others.
func (f Figures) Add(others Figures, times float64) {
	for step, n := range others {
		f[step] += n * times
	}
}

// Sum adds up all the steps'.
func (f Figures) Sum() (sum float64) {
	for _, n := range f {
		sum += n
	}
	return sum
}

// A Tally is what had been counted by some time.
type Tally struct {
	// These are one instance's. Waited adds up the seconds from read to commit of Records.
	In, Out         Figures
	Records, Waited float64
	// These are the whole group's.
	Acked, Failed Figures
}

func newTally() Tally {
	return Tally{In: Figures{}, Out: Figures{}, Acked: Figures{}, Failed: Figures{}}
}

func (t Tally) clone() Tally {
	t.In, t.Out, t.Acked, t.Failed = maps.Clone(t.In), maps.Clone(t.Out), maps.Clone(t.Acked), maps.Clone(t.Failed)
	return t
}

func (t *Tally) addOwn(other Tally, times float64) {
	t.In.Add(other.In, times)
	t.Out.Add(other.Out, times)
	t.Records, t.Waited = t.Records+other.Records*times, t.Waited+other.Waited*times
}

// Latency returns the mean time from read to commit.
func (t Tally) Latency() time.Duration {
	return time.Duration(t.Waited / max(t.Records, 1) * float64(time.Second))
}

// A Sample is a tally and its time.
type Sample struct {
	At  time.Time
	Lag int64
	Tally
}

// A history thins its samples as they age, so a day takes a few hundred.
type history []Sample

const (
	historyLength = 24 * time.Hour
	// Two samples are at most this share of their age apart, once they are thinned.
	historyGrain = 60
)

func (h *history) add(s Sample) {
	all, kept := append(*h, s), 1
	for i := 1; i < len(all)-1; i++ {
		if age := s.At.Sub(all[i].At); age > historyLength {
			all[0] = all[i]
		} else if all[i+1].At.Sub(all[kept-1].At) > age/historyGrain {
			all[kept], kept = all[i], kept+1
		}
	}
	*h = all
	if len(all) > 1 {
		*h = append(all[:kept], s)
	}
}

// at estimates the tally at a time. Before the first sample it is that sample's.
func (h history) at(when time.Time) Tally {
	next, _ := slices.BinarySearchFunc(h, when, func(s Sample, when time.Time) int { return s.At.Compare(when) })
	switch {
	case len(h) == 0:
		return newTally()
	case next == 0:
		return h[0].clone()
	case next == len(h):
		return h[next-1].clone()
	}
	between, before, after := newTally(), h[next-1], h[next]
	share := float64(when.Sub(before.At)) / float64(after.At.Sub(before.At))
	add := func(s Sample, times float64) {
		between.addOwn(s.Tally, times)
		between.Acked.Add(s.Acked, times)
		between.Failed.Add(s.Failed, times)
	}
	add(before, 1-share)
	add(after, share)
	return between
}

// Samples returns those since a time.
func (m *Meter) Samples(since time.Time) []Sample {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.history), func(s Sample) bool { return s.At.Before(since) })
}
