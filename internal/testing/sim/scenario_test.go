package sim

import (
	"cmp"
	"fmt"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
)

const (
	sessionTimeout       = time.Second
	smallBudget    int64 = 16 << 10
)

// A scenario is what a seed has chosen before anything runs. Each has only some kinds of
// fault, since many at once tend to hide each other.
type scenario struct {
	sorts bool // even short restores, which makes a seed slower

	app        *app
	id         string // the app's, which a restore may change
	guarantee  config.Guarantee
	partitions int
	instances  int
	standbys   int
	threads    int
	memory     int64
	maxRate    float64
	keepPlace  bool
	session    time.Duration // if it is not sessionTimeout

	epochPerTransaction  bool
	deleteRetention      time.Duration
	compactions, resends int
	changes              int // to how the producers place keys
	moves                int // of the state
	network              simkafka.Faults
	stalls, slowHandler  float64
	mishaps              []func(*run, *node)
}

func oneOf[T any](w *simhost.World, choices ...T) T { return choices[w.Random.IntN(len(choices))] }

func chooseScenario(w *simhost.World) *scenario {
	chance := func(of ...float64) float64 { return oneOf(w, append(of, 0, 0)...) }
	s := &scenario{
		id: appID, app: oneOf(w, apps...), guarantee: oneOf(w, config.ExactlyOnce, config.ExactlyOnce, config.AtLeastOnce, config.AtMostOnce),
		partitions: oneOf(w, 1, 2, 3), instances: oneOf(w, 1, 2, 2, 3), standbys: oneOf(w, 0, 1), threads: oneOf(w, 1, 2),
		memory: oneOf(w, smallBudget, 64<<20), maxRate: chance(0, 200), keepPlace: w.Chance(0.2),

		epochPerTransaction: w.Chance(0.5), deleteRetention: oneOf(w, 24*time.Hour, time.Second), compactions: oneOf(w, 0, 3, 30),
		network: simkafka.Faults{
			LostRequest: chance(0.02), LostResponse: chance(0.02), Delayed: chance(0.01, 0.05), Slow: chance(0.02), SlowMarker: chance(0.03),
		},
		stalls: chance(0.01), slowHandler: chance(0.1),
	}
	for _, mishap := range mishaps {
		if w.Chance(0.5) {
			s.mishaps = append(s.mishaps, mishap)
		}
	}
	if s.app.repaired {
		s.resends, s.mishaps = oneOf(w, 0, 3, 10), append(s.mishaps, (*run).replayAmidRestarts)
	}
	if s.app.onTables || s.app.exact {
		s.guarantee, s.memory = config.ExactlyOnce, oneOf(w, smallBudget, s.memory)
	}
	if s.app.unsettled {
		s.changes = oneOf(w, 1, 1, 3)
	}
	if s.app.upgraded != nil {
		s.mishaps = append(s.mishaps, (*run).changeVersion, (*run).changeVersion)
	}
	return s
}

func (s *scenario) String() string {
	return fmt.Sprintf("%s, %v, %d partitions, %d instances, %d standbys", s.app.name, s.guarantee, s.partitions, s.instances, s.standbys)
}

func (s *scenario) settings(instanceID string) *config.Settings {
	settings := config.Default(s.id)
	settings.InstanceID, settings.Guarantee, settings.Partitions, settings.Standbys = instanceID, s.guarantee, s.partitions, s.standbys
	settings.Threads, settings.Memory, settings.MaxRate, settings.KeepPlace = s.threads, s.memory, s.maxRate, s.keepPlace
	settings.SessionTimeout, settings.CheckpointInterval, settings.IdleTimeout = cmp.Or(s.session, sessionTimeout), 700*time.Millisecond, s.app.idleTimeout
	settings.EraseWithin = eraseWithin
	return &settings
}

var mishaps = []func(*run, *node){
	func(r *run, n *node) { r.crash(n) },
	func(r *run, n *node) {
		r.crash(n)
		r.loseDisk(n)
	},
	func(r *run, n *node) { n.client.Freeze(r.absence(n, "freezes")) },
	func(r *run, n *node) { n.client.CutOff(r.absence(n, "is cut off")) },
	func(r *run, n *node) {
		n.client.StallFetches(r.Random.Int32N(int32(r.partitions)), r.absence(n, "has a partition's fetches stall"))
	},
	func(_ *run, n *node) { n.stop() },
	func(r *run, _ *node) {
		if len(r.nodes) < 4 {
			r.addNode()
		}
	},
}

// absence returns how long a node is to be away, which may or may not end its session.
func (r *run) absence(n *node, how string) time.Duration {
	return r.absenceFor(n, how, r.Within(3*sessionTimeout))
}

func (r *run) absenceFor(n *node, how string, d time.Duration) time.Duration {
	r.Note(n.name, "%s for %v", how, d.Round(time.Millisecond))
	r.absences++
	r.After(d, func() { r.absences-- })
	return d
}

// changeVersion restarts a node with the other version, in a rolling upgrade or a rollback.
func (r *run) changeVersion(n *node) {
	n.upgraded = !n.upgraded
	if n.upgraded {
		r.Note(n.name, "is upgraded")
	} else {
		r.Note(n.name, "is rolled back")
	}
	if r.Chance(0.5) {
		r.crash(n)
	} else {
		n.stop()
	}
}
