package sim

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

// withStandbys plays an ordeal on three instances that have the default session timeout and
// steady input. As after any, the results must be exact.
func withStandbys(t *testing.T, seed uint64, ordeal func(*run)) {
	t.Helper()
	w := simhost.New(seed)
	w.Recording = true
	s := &scenario{
		id: appID, app: lookups, guarantee: config.ExactlyOnce, partitions: 3, standbys: 1, threads: 1, memory: 64 << 20,
		session: config.Default(appID).SessionTimeout, deleteRetention: time.Hour, epochPerTransaction: seed%2 == 0,
	}
	r := play(w, s, func(r *run) {
		for range 3 {
			r.addNode()
		}
		r.workFor(3*time.Second + r.Within(time.Second))
		ordeal(r)
	})
	if len(r.problems) > 0 {
		t.Fatalf("%s\nseed %d:\n%s", strings.Join(r.Transcript, "\n"), seed, strings.Join(r.problems, "\n"))
	}
}

func (r *run) workFor(d time.Duration) {
	for end := r.Now().Add(d); r.Now().Before(end); r.Run(200 * ms) {
		r.send(2)
	}
}

// amidTransaction returns once some instance has one open.
func (r *run) amidTransaction() {
	r.send(12)
	r.await("a transaction", r.kafka.InTransaction)
	r.Run(r.Within(5 * ms))
}

func (r *run) expectEvicted(want ...string) {
	if got := r.kafka.Evicted(); !slices.Equal(got, want) {
		r.fail("%v were evicted, want %v", got, want)
	}
}

func TestAKilledInstanceIsReplacedLongBeforeItsSessionEnds(t *testing.T) {
	for seed := range uint64(12) {
		withStandbys(t, seed, func(r *run) {
			victim := r.nodes[seed%3]
			r.amidTransaction()
			r.restarts = false
			r.crash(victim)
			r.send(30)
			done := func() bool {
				return !slices.Contains(r.kafka.Members(), victim.name) && r.kafka.Lag(topic("left")) == 0 && !r.kafka.InTransaction()
			}
			if !r.RunUntil(2*time.Second, done) {
				r.fail("the input is not committed, or a transaction is open")
			}
			r.expectEvicted(victim.name)
			r.start(victim)
		})
	}
}

// Its allowance goes from 1 s to 2 s and 4 s, which is more than it pauses for.
func TestAnInstanceThatKeepsPausingIsEvictedTwiceAndDoesNoHarm(t *testing.T) {
	for seed := range uint64(3) {
		withStandbys(t, seed, func(r *run) {
			for range 5 {
				r.amidTransaction()
				r.nodes[seed].client.Freeze(3 * time.Second)
				r.workFor(6 * time.Second)
			}
			r.expectEvicted(r.nodes[seed].name, r.nodes[seed].name)
		})
	}
}

// answers counts the partitions of stores for which a node answers a query.
func (r *run) answers(n *node) (count int) {
	done := false
	n.client.Go(func() {
		for _, store := range n.engine.Graph.Stores {
			for partition := range store.Partitions() {
				if view, err := n.engine.View(context.Background(), store, partition); err == nil {
					count++
					_ = view.Close()
				}
			}
		}
		done = true
	})
	r.await("the queries", func() bool { return done })
	return count
}

func TestAnInstanceThatIsEvictedUnawaresAnswersNoQueries(t *testing.T) {
	withStandbys(t, 1, func(r *run) {
		n := r.nodes[0]
		r.Run(time.Second) // so that no commit fails, and tells it
		before := r.answers(n)
		n.client.CutOff(r.absenceFor(n, "is cut off", 3*time.Second))
		r.await("an eviction", func() bool { return len(r.kafka.Evicted()) > 0 })
		if after := r.answers(n); before == 0 || after > 0 {
			r.fail("it answered for %d partitions, and then for %d", before, after)
		}
	})
}
