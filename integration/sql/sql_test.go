//go:build integration

package sql_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestAJoinWithAGroupingStaysExactThroughKills(t *testing.T) {
	s := openShop(t)
	file, disks := s.file(), []string{t.TempDir(), t.TempDir()}
	start := func(i int) *testrig.Process {
		return s.start("run", file, "--state-dir", disks[i], "--instance-id", fmt.Sprint("instance-", i), "--checkpoint-interval", "500ms")
	}
	agrees := func() error { return s.agrees(smallest) }
	s.change(1000)
	instances := []*testrig.Process{start(0), start(1)}
	s.await(agrees, instances...)

	for round := range 5 {
		// The kill comes once results are arriving, and with more changes on their way.
		before := s.rows("paid")
		s.await(func() error {
			s.change(200)
			if slices.Equal(s.rows("paid"), before) {
				return errors.New("the results do not change")
			}
			return nil
		}, instances...)
		s.change(500)
		i := round % 2
		instances[i].Kill()
		if round%3 == 1 {
			disks[i] = t.TempDir()
		}
		s.change(200)
		instances[i] = start(i)
	}
	s.await(agrees, instances...)

	// Nothing that is still to come, or to come again, may spoil them.
	stop(instances...)
	s.runToEnd(file)
	s.mustAgree(smallest)
}

func TestAnEditIsKeptOrRefusedUntilAReplay(t *testing.T) {
	s := openShop(t)
	s.change(500)
	s.runToEnd(s.file())

	kept := s.file("FROM payments", "FROM (SELECT cents, order_id FROM payments WHERE cents > 0) AS p")
	s.refund()
	s.change(500)
	s.runToEnd(kept)
	s.mustAgree(smallest)

	refused := s.file("MIN(amount)", "MAX(amount)", "FROM payments", "FROM (SELECT * FROM payments WHERE cents > 0)")
	testrig.CreateTopic(t, s.brokers, s.topic("tips"), 3)
	for file, reason := range map[string]string{refused: s.topic("revenue") + " has changed", s.file("APP.payments", s.topic("tips")): "from other topics"} {
		p := s.start("run", file, "--until-end", "--state-dir", t.TempDir())
		if p.Wait(patience) == 0 || !strings.Contains(p.Stderr(), reason) || !strings.Contains(p.Stderr(), "replay --from earliest") {
			t.Fatalf("an edit gave %s, want a refusal with %q", p.Stderr(), reason)
		}
	}
	s.change(500)
	s.runToEnd(kept)
	s.mustAgree(smallest)

	p := s.start("replay", refused, "--from", "earliest", "--yes", "--rows", "revenue=withdraw", "--rows", "paid=withdraw", "--rows", "largest=withdraw")
	if p.Wait(patience) != 0 {
		t.Fatal(p.Stderr())
	}
	s.runToEnd(refused)
	s.mustAgree(func(orders []*order) *order { return orders[0] })
}

func TestAnInstanceWithdrawsWhatAnotherFilterHasLetThroughBesideIt(t *testing.T) {
	s := openShop(t)
	hasRows := func(sink string) func() error {
		return func() error {
			s.change(200)
			if len(s.rows(sink)) == 0 {
				return errors.New(sink + " has no rows")
			}
			return nil
		}
	}
	strict := s.start("run", s.file("GROUP BY region", "GROUP BY region HAVING SUM(amount) < 0"), "--state-dir", t.TempDir())
	s.await(hasRows("paid"), strict)
	lax := s.start("run", s.file(), "--state-dir", t.TempDir())
	s.await(hasRows("revenue"), strict, lax)
	stop(lax)

	for id := range s.orders {
		s.setOrder(id, nil)
	}
	s.send()
	s.await(func() error { return s.agrees(smallest) }, strict)
}
