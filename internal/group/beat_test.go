package group_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
)

const (
	longSession = 10 * time.Second
	// soon is long enough for a first eviction.
	soon = 1600 * time.Millisecond
)

// A crew's members have standbys, and no engines.
type crew struct {
	*simrig.Rig
	graph *plan.Graph
	// These are for the members that join next.
	standbys int
	released bool
	cold     bool
}

func newCrew(t *testing.T) *crew {
	r := simrig.New(t)
	g, err := r.Admit("setup", simrig.Count)
	r.Check(err)
	return &crew{Rig: r, graph: g, standbys: 1}
}

func (c *crew) launch(instance string) *simrig.Member {
	ctx, stop := context.WithCancel(c.T.Context())
	m := &simrig.Member{Client: c.Client(instance), Stop: stop}
	report := assign.Report{Stages: assign.StagesOf(c.graph), Standbys: c.standbys}
	for _, id := range c.graph.Tasks() {
		report.Copies = append(report.Copies, assign.Copy{Task: id, Warm: true})
	}
	if !c.released {
		report.Posts = assign.PostsOf(c.graph)
	}
	identity := group.Identity{AppID: c.graph.App.ID, InstanceID: instance, SessionTimeout: longSession}
	release := func() { m.Release(func(plan.TaskID) bool { return false }) }
	m.Member = group.New(m.Client, identity, func() assign.Report { return report }, func() { m.Client.AfterFunc(0, release) })
	m.Client.Go(func() { m.Err = m.Run(ctx) })
	if !c.released {
		m.Client.Go(func() { m.Beat(ctx, c.graph.App, func(plan.TaskID) bool { return !c.cold }) })
	}
	return m
}

func (c *crew) join(instance string) *simrig.Member {
	m := c.launch(instance)
	c.Run(2 * time.Second)
	return m
}

func (c *crew) expectEvicted(want ...string) {
	c.T.Helper()
	if got := c.Kafka.Evicted(); !slices.Equal(got, want) {
		c.T.Fatalf("%v were evicted, want %v", got, want)
	}
}

func overdue(m *simrig.Member) bool {
	view := m.View()
	return view.Overdue(m.Client.Now())
}

func TestAStandbyEvictsADeadOwner(t *testing.T) {
	c := newCrew(t)
	a, b := c.join("a"), c.join("b")
	a.Client.Kill()
	c.Run(soon)
	c.expectEvicted("a")
	expectActive(t, b, "[in/0 in/1]")
}

func TestAMemberWithNoTasksEvictsToo(t *testing.T) {
	c := newCrew(t)
	c.standbys = 2
	a, b, spare := c.join("a"), c.join("b"), c.join("c")
	expectActive(t, spare, "[]")
	a.Client.Kill()
	b.Client.Kill()
	c.Run(soon)
	expectActive(t, spare, "[in/0 in/1]")
}

func TestARebalanceDoesNotWaitOutTheDead(t *testing.T) {
	c := newCrew(t)
	a, _ := c.join("a"), c.join("b")
	a.Client.Kill()
	replacement := c.launch("c")
	c.Run(soon)
	c.expectEvicted("a")
	if active := replacement.View().Active; len(active) != 1 {
		t.Errorf("the new member has %v", active)
	}
}

func TestWhoIsLeftToTheSessionTimeout(t *testing.T) {
	for name, setUp := range map[string]func(*crew){
		"one with no standbys": func(c *crew) {
			c.standbys = 0
			c.join("b")
			c.join("a").Client.Kill()
		},
		"one whose standby is cold": func(c *crew) {
			c.cold = true
			c.join("b")
			c.join("a").Client.Kill()
		},
		"one that keeps its place": func(c *crew) {
			c.join("b")
			c.join("a").Stop()
		},
		"one that does not beat": func(c *crew) {
			c.join("b")
			c.released = true
			c.join("a").Client.Kill()
		},
		"one that is rolled back in its place": func(c *crew) {
			c.join("b")
			c.join("a").Client.Kill()
			c.released = true
			c.join("a").Client.Kill()
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCrew(t)
			setUp(c)
			c.Run(longSession + time.Second)
			c.expectEvicted()
			if !c.Logged("drops a, whose session has expired") {
				t.Error("its session has not expired")
			}
		})
	}
}

func TestAQuickRestartNeedsNoRebalance(t *testing.T) {
	c := newCrew(t)
	a, b := c.join("a"), c.join("b")
	before := b.View().Generation
	a.Client.Kill()
	c.Run(time.Second / 2)
	a = c.join("a")
	if after := b.View().Generation; after != before {
		t.Errorf("the generation went from %d to %d", before, after)
	}
	a.Client.Kill()
	c.Run(soon)
	c.expectEvicted("a")
}

func TestTroubleThatIsNotThePeersEvictsNobody(t *testing.T) {
	const spell = 4 * time.Second
	for name, trouble := range map[string]func(c *crew, a, b *simrig.Member){
		"a slow broker": func(c *crew, a, b *simrig.Member) {
			a.Client.Distance, b.Client.Distance = 1500*time.Millisecond, 400*time.Millisecond
			c.After(spell, func() { a.Client.Distance, b.Client.Distance = 0, 0 })
		},
		"a coordinator that answers reads and stores nothing": func(c *crew, _, _ *simrig.Member) {
			c.Kafka.Choose = func(key kmsg.Key) simkafka.Delivery {
				return map[kmsg.Key]simkafka.Delivery{kmsg.OffsetCommit: simkafka.LostRequest}[key]
			}
			c.After(spell, func() { c.Kafka.Choose = nil })
		},
		"a new coordinator that one finds later": func(_ *crew, a, b *simrig.Member) {
			a.Client.CutOff(spell)
			b.Client.CutOff(spell + 2*time.Second)
		},
		"a pause of both": func(_ *crew, a, b *simrig.Member) {
			a.Client.Freeze(spell)
			b.Client.Freeze(spell + time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCrew(t)
			a, b := c.join("a"), c.join("b")
			trouble(c, a, b)
			c.Run(3 * spell)
			c.expectEvicted()
			if overdue(a) || overdue(b) {
				t.Error("a lease has not been renewed")
			}
			a.Client.Kill()
			c.Run(soon)
			c.expectEvicted("a")
		})
	}
}

func TestEvictionsOfALiveMemberAreBoundedAndThenForgiven(t *testing.T) {
	const absence = 9400 * time.Millisecond // just short of its session
	for name, stall := range map[string]func(*simkafka.Client, time.Duration){"paused": (*simkafka.Client).Freeze, "cut off": (*simkafka.Client).CutOff} {
		t.Run(name, func(t *testing.T) {
			c := newCrew(t)
			a, _ := c.join("a"), c.join("b")
			for range 25 { // for longer than it takes to be forgiven
				stall(a.Client, absence)
				c.Run(time.Minute)
			}
			c.expectEvicted("a", "a", "a", "a") // after 1, 2, 4 and 8 s
			c.Run(41 * time.Minute)
			a.Client.Kill()
			c.Run(soon)
			c.expectEvicted("a", "a", "a", "a", "a")
		})
	}
}

func TestAMemberOnASlowLinkIsEvictedOnce(t *testing.T) {
	c := newCrew(t)
	a, _ := c.join("a"), c.join("b")
	for range 10 {
		a.Client.Distance = 1400 * time.Millisecond
		c.Run(5 * time.Second)
		a.Client.Distance = 0
		c.Run(5 * time.Second)
	}
	c.expectEvicted("a")
}

func TestALeaseEndsBeforeAnEviction(t *testing.T) {
	c := newCrew(t)
	a, _ := c.join("a"), c.join("b")
	if overdue(a) {
		t.Error("it is overdue while it beats")
	}
	a.Client.CutOff(time.Hour)
	c.Await("an eviction", func() bool { return len(c.Kafka.Evicted()) > 0 })
	if !overdue(a) {
		t.Error("it would still answer queries")
	}
}

func TestDeniedBeatsFallBackOnTheSession(t *testing.T) {
	c := newCrew(t)
	simrig.Amend(c.Rig, func(r *kmsg.OffsetCommitResponse) {
		r.Topics[0].Partitions[0].ErrorCode = kerr.TopicAuthorizationFailed.Code
	})
	a, b := c.join("a"), c.join("b")
	warnings := func() int { return strings.Count(strings.Join(c.Transcript, ""), "refuses this instance's beats") }
	warned := warnings()
	c.Run(time.Minute)
	if a.Err != nil || b.Err != nil || overdue(a) || warned == 0 || warnings() != warned {
		t.Errorf("got %v and %v, with %d warnings and then %d", a.Err, b.Err, warned, warnings())
	}
	a.Client.Kill()
	c.Run(longSession + time.Second)
	c.expectEvicted()
	expectActive(t, b, "[in/0 in/1]")
}

func TestNoOneBeatsAloneAndBeatsAreNoPositions(t *testing.T) {
	c := newCrew(t)
	beats := 0
	simrig.Amend(c.Rig, func(*kmsg.OffsetCommitResponse) { beats++ })
	c.join("a")
	if beats > 0 {
		t.Errorf("a member with no peer has sent %d beats", beats)
	}
	c.join("b")
	c.join("c")
	reader := c.Client("reader")
	c.Check(c.Do(reader, func(ctx context.Context) error {
		positions, err := group.AllPositions(ctx, reader, c.graph.App.ID)
		if len(positions) > 0 || beats == 0 {
			t.Errorf("%d beats have left the positions %v", beats, positions)
		}
		return err
	}))
}
