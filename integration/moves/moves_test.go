//go:build integration

package moves

import (
	"regexp"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// The steps of a move, each by the requests that have been answered when it is done.
const (
	read     = "Fetch Fetch Fetch Fetch"
	reserved = "Produce"
	created  = reserved + " CreateTopics"
	begun    = created + " Produce"
	written  = begun + " InitProducerID"
	switched = written + " Produce"
	tidied   = "DeleteTopics"
)

// The steps of a save.
const (
	protected = "IncrementalAlterConfigs"
	noted     = "OffsetFetch"
	copying   = noted + " Fetch Fetch Fetch Fetch Fetch Fetch Fetch Fetch"
)

// command returns a function that starts one with more arguments.
func (s *site) command(words ...string) func(more ...string) *testrig.Process {
	scratch := s.t.TempDir()
	return func(more ...string) *testrig.Process {
		return s.start(slices.Concat(words, []string{"--state-dir", scratch}, more)...)
	}
}

// kill runs a command up to each step in turn. A move that is slow writes signs of life, and may
// then be killed a step early.
func (s *site) kill(command func(...string) *testrig.Process, steps ...string) {
	s.t.Helper()
	for _, step := range steps {
		p := command("--set", "die-after="+step)
		if code := p.Wait(patience); code != -1 {
			s.t.Fatalf("it should be killed after %s, and has exited with %d: %s", step, code, p.Stderr())
		}
	}
}

func (s *site) expectPlan(plan, pattern string) {
	s.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(plan) {
		s.t.Fatalf("the plan should match %s:\n%s", pattern, plan)
	}
}

func TestEveryKindOfStoreMovesThoughTheCommandsAreKilled(t *testing.T) {
	unbroken, s := newSite(t), newSite(t)
	unbroken.send(1200)
	reference := unbroken.run("--drain")

	t.Log("up, with calls pending and records unread on both sides")
	s.send(300)
	s.stop(s.run("--set", "outage-from=280"))
	s.send(100)
	testrig.GrowTopic(t, s.brokers, s.input(), 3)
	s.send(100)
	s.expectPlan(s.finish(s.command("rescale")()), `"action":"move".*"store":"calls","from":2,"to":3,"entries":[1-9]`)
	up := s.command("rescale", "--yes")
	s.kill(up, read, reserved, created, begun, written, switched, tidied)
	s.finish(up())
	s.send(100)
	s.stop(s.run())

	t.Log("down, with a run on the old state between two tries")
	down := s.command("rescale", "--partitions", "1", "--yes")
	s.kill(down, written)
	s.send(100)
	s.stop(s.run("--set", "outage-from=680"))
	s.expectPlan(s.finish(down()), `"action":"move".*"store":"hopping","from":3,"to":1,"entries":[1-9]`)

	t.Log("a save while it runs")
	place, instance := t.TempDir(), s.run("--max-rate", "100")
	s.send(50)
	s.awaitCommitted(instance)
	save := s.command("state", "save", "--to", place)
	s.kill(save, protected, noted, copying)
	s.send(200)
	s.finish(save())
	s.send(100)
	s.stop(instance)
	if _, repeated := s.results(); len(repeated) > 0 {
		t.Fatalf("results have come twice: %q", repeated)
	}

	t.Log("back to that")
	restore := s.command("state", "restore", "--from", place, "--yes")
	s.kill(restore, reserved, begun, written, switched)
	s.finish(restore())
	s.send(unbroken.sent - s.sent)
	s.finish(s.run("--drain"))

	unbroken.finish(reference)
	got, repeated := s.results()
	want, _ := unbroken.results()
	apptest.Identical(t, got, want)
	if len(repeated) == 0 {
		t.Error("no result has come again, so the restore has not taken the app back")
	}
}
