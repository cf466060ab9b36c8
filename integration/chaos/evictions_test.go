//go:build integration

package chaos

import (
	"regexp"
	"strings"
	"time"
)

const (
	// A process may be evicted after 1 s of silence, and then after 2 s. The next 4 s would
	// outlast its session.
	evictionsPerProcess = 2
	// It may be evicted once more for each spell this long in which it is punctual.
	forgiveAfter = 10 * time.Minute
)

var joinedAs = regexp.MustCompile(`joining the group.* instance=(\S+)`)

// evictions counts those of the instances whose IDs begin with a prefix.
func (f *fleet) evictions(prefix string) (n int) {
	for _, p := range f.processes {
		for line := range strings.Lines(p.Stderr()) {
			if strings.Contains(line, "evicted a silent instance") && strings.Contains(line, "instance="+prefix) {
				n++
			}
		}
	}
	return n
}

// stutter pauses an instance of the first fleet, which has standbys, again and again. Each
// pause is long enough for a first eviction.
func (w *world) stutter() {
	const pause = 1600 * time.Millisecond
	f, m := w.fleets[0], w.victims()[0]
	m.process.Kill() // as it may have backed off already
	m.start()
	m.awaitLog("assigned") // so the process before it is out of the group
	f.awaitSpread()
	instance := joinedAs.FindStringSubmatch(m.process.Stderr())[1]
	before := f.evictions(instance)
	for range 2 * evictionsPerProcess {
		time.Sleep(pause)
		m.process.Freeze()
		time.Sleep(pause)
		m.process.Thaw()
	}
	evicted := f.evictions(instance) - before
	w.t.Logf("the instance that kept pausing was evicted %d times", evicted)
	if evicted > evictionsPerProcess {
		w.t.Errorf("that is more than %d", evictionsPerProcess)
	}
}

func (f *fleet) checkEvictions() {
	f.t.Helper()
	evicted := f.evictions("")
	bound := evictionsPerProcess*len(f.processes) + len(f.members)*int(time.Since(f.began)/forgiveAfter)
	f.t.Logf("%s: %d evictions of %d processes", f.id, evicted, len(f.processes))
	if evicted > bound {
		f.t.Errorf("that is more than %d", bound)
	}
}
