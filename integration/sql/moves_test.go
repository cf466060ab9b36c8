//go:build integration

package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// move gives a command until it has ended by itself. Each try but the last is killed once it has
// told of a step, or as soon after as the test gets to it.
func (s *shop) move(steps []string, args ...string) {
	s.t.Helper()
	args = append(args, "--brokers", strings.Join(s.brokers, ","), "--app-id", s.id, "--state-dir", s.t.TempDir())
	for _, step := range steps {
		p := testrig.Start(s.t, s.weir, args...)
		testrig.Eventually(s.t, patience, func() error {
			if p.Running() && !strings.Contains(p.Stderr(), step) {
				return fmt.Errorf("it has not come to %q", step)
			}
			return nil
		})
		p.Kill()
		if !strings.Contains(p.Stderr(), step) {
			s.t.Fatalf("it has ended before %q: %s", step, p.Stderr())
		}
	}
	p := testrig.Start(s.t, s.weir, args...)
	if p.Wait(patience) != 0 {
		s.t.Fatal(p.Stderr())
	}
}

func TestQueriesStayExactThroughMovesThatAreKilled(t *testing.T) {
	s := openShop(t)
	file, place, steps := s.file(), t.TempDir(), []string{"reading ", "writing "}
	s.change(1000)
	s.runToEnd(file)

	s.change(300)
	for _, table := range []string{"customers", "orders", "payments"} {
		testrig.GrowTopic(t, s.brokers, s.topic(table), 4)
	}
	s.change(300)
	s.move(steps, "rescale", file, "--yes")
	s.change(300)
	s.runToEnd(file)
	s.mustAgree(smallest)

	s.change(300)
	s.move(steps[1:], "rescale", file, "--partitions", "2", "--yes")
	instance, agrees := s.start("run", file, "--state-dir", t.TempDir()), func() error { return s.agrees(smallest) }
	s.await(agrees, instance)

	s.change(300)
	s.move([]string{"taking a cut", "saving "}, "state", "save", file, "--to", place)
	s.change(300)
	s.await(agrees, instance)
	stop(instance)
	s.move(steps[1:], "state", "restore", file, "--from", place, "--yes", "--rows", "revenue=withdraw", "--rows", "paid=withdraw", "--rows", "largest=withdraw")
	s.change(300)
	s.runToEnd(file)
	s.mustAgree(smallest)
}
