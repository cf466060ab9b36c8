package upgrades

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var seeds = flag.Uint64("seeds", 600, "how many pairs of versions to try")

type event struct {
	key      string
	id, time int64
}

// A ledger is the plain recomputation. It knows nothing of names or codecs: a branch has
// had every record that was read by a version with that branch.
type ledger struct {
	totals, windows map[string]int64
	seen            map[string]time.Time
	rows            map[string]int64
	firsts, found   []int64
	// relayed has, for each record, whether it may come without the bonus and with it.
	relayed  map[int64][2]bool
	inFlight []int64
}

func (l *ledger) begin(v version, now time.Time) {
	maps.DeleteFunc(l.seen, func(_ string, put time.Time) bool { return v.seen != "" && v.ttl > 0 && now.Sub(put) >= v.ttl })
	for _, id := range l.inFlight {
		l.allow(v, id)
	}
}

// allow notes that a version has had a hand in a record. If all that did have the step, it
// must have met it once.
func (l *ledger) allow(v version, id int64) {
	may := l.relayed[id]
	may[min(v.stepAt, 1)] = true
	l.relayed[id] = may
}

func (l *ledger) add(v version, input string, e event, now time.Time) {
	if input == "first" {
		l.rows[e.key] = e.id
	}
	if v.filter && !kept(e.id) {
		return
	}
	l.allow(v, e.id)
	l.inFlight = append(l.inFlight, e.id)
	if v.totals != "" {
		l.totals[bucket(e.id)] += e.id
	}
	if start := e.time - e.time%v.size; v.window != "" {
		l.windows[fmt.Sprint(bucket(e.id), start, start+v.size)] += e.id
	}
	if _, repeat := l.seen[e.key]; v.seen != "" && !repeat {
		l.seen[e.key], l.firsts = now, append(l.firsts, e.id)
	}
}

type story struct {
	*site
	ledger
	random  *rand.Rand
	running version
	lastID  int64
}

func (s *story) next() event {
	s.lastID++
	return event{fmt.Sprint("k", s.random.IntN(12)), s.lastID, 10 * s.lastID}
}

func (s *story) feed(records int) {
	for range records {
		input, e := "first", s.next()
		if s.running.secondInput && s.random.IntN(2) == 0 {
			input = "another"
		}
		s.send(input, e)
		s.add(s.running, input, e, s.now)
	}
}

func (s *story) finishWork() {
	s.run(false)
	s.inFlight = nil
}

func (s *story) lookUp() {
	if s.running.table == "" {
		return
	}
	for range 5 {
		e := s.next()
		s.send("lookups", e)
		if row, ok := s.rows[e.key]; ok {
			s.found = append(s.found, e.id*bonus+row)
		}
	}
}

// live is one version's time on the site. It may do nothing, finish its work, or be stopped
// in the middle of it.
func (s *story) live() {
	s.now = s.now.Add(100 * time.Second)
	if s.random.IntN(6) == 0 {
		return
	}
	s.begin(s.running, s.now)
	if s.random.IntN(3) > 0 {
		s.feed(10)
		s.finishWork()
	}
	if s.random.IntN(3) > 0 {
		s.feed(6)
	}
	s.lookUp()
	s.run(true)
}

func (s *story) switchTo(v version) error {
	err := s.admit(v)
	if err == nil {
		s.running = v
	}
	s.live()
	return err
}

func (s *story) end() {
	s.begin(s.running, s.now)
	closedBy := 10 * (s.lastID + 50)
	s.lastID += 100
	s.feed(150) // enough to move every partition's time past the windows so far
	s.lookUp()
	s.finishWork()

	s.expectRelayed()
	s.expectIDs("firsts", s.firsts)
	s.expectIDs("found", s.found)
	s.expectIDs("dlq", nil)
	s.expectIDs("late", nil)
	if s.running.totals != "" {
		s.expectLast("totals", s.totals, func(string) bool { return true })
	}
	if s.running.window != "" {
		s.expectLast("windows", s.windows, func(key string) bool {
			var b, start, end int64
			_, _ = fmt.Sscanf(key, "b%1d%d %d", &b, &start, &end)
			return end <= closedBy
		})
	}
}

func (s *story) expectRelayed() {
	left := maps.Clone(s.relayed)
	for _, e := range s.read("relayed") {
		id, bonuses := e.id%bonus, e.id/bonus
		if may, ok := left[id]; !ok || bonuses > 1 || !may[bonuses] {
			s.t.Errorf("%d is relayed with %d bonuses; it may be %v, and is still awaited: %t", id, bonuses, may, ok)
		}
		delete(left, id)
	}
	if len(left) > 0 {
		s.t.Errorf("%v were not relayed", slices.Sorted(maps.Keys(left)))
	}
}

func (s *story) expectIDs(output string, want []int64) {
	var got []int64
	for _, e := range s.read(output) {
		got = append(got, e.id)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.t.Errorf("%s has %v, want %v", output, got, want)
	}
}

func (s *story) expectLast(output string, want map[string]int64, settled func(key string) bool) {
	got := map[string]int64{}
	for _, e := range s.read(output) {
		got[e.key] = e.id
	}
	for _, m := range []map[string]int64{got, want} {
		maps.DeleteFunc(m, func(key string, _ int64) bool { return !settled(key) })
	}
	if !maps.Equal(got, want) {
		s.t.Errorf("%s has %v, want %v", output, got, want)
	}
}

func TestAnUpgradeIsRefusedOrExact(t *testing.T) {
	var admitted, refused int
	for seed := range *seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &story{site: newSite(t), random: random, ledger: ledger{
			totals: map[string]int64{}, windows: map[string]int64{}, seen: map[string]time.Time{}, rows: map[string]int64{}, relayed: map[int64][2]bool{},
		}}
		first := randomVersion(random)
		second, rollsOut := first, true
		for _, i := range random.Perm(len(changes))[:1+random.IntN(3)] {
			rollsOut = changes[i](&second, random) && rollsOut
		}
		s.check(s.switchTo(first))
		var outcomes []error
		for _, v := range []version{second, first, second}[:1+random.IntN(3)] {
			outcomes = append(outcomes, s.switchTo(v))
		}
		s.end()
		switch {
		case first == second:
		case outcomes[0] == nil:
			admitted++
		case rollsOut:
			t.Error("the manual says that this change rolls out")
		default:
			refused++
		}
		if t.Failed() {
			t.Fatalf("seed %d:\n%+v\n%+v\n%q", seed, first, second, outcomes)
		}
	}
	if t.Logf("%d upgrades were admitted, and %d refused", admitted, refused); min(admitted, refused) < int(*seeds)/10 {
		t.Error("one of the outcomes is hardly tried")
	}
}
