package move_test

import (
	"testing"

	"github.com/weirstream/weir/config"
)

// lapsed returns a site whose input was carried for its backlog, and is direct again.
func lapsed(t *testing.T) *site {
	s := newSite(t, 2)
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.send(50)
	s.Kafka.Grow("app-in", 3)
	s.rescale(chains, 0)
	s.Check(s.RunApp(chains, config.UntilEnd))
	return s
}

func (s *site) carryAgain() {
	s.Kafka.Grow("app-in", 4)
	s.send(50)
	s.Check(s.RunApp(chains, config.UntilEnd))
	s.checkChains()
}

func TestALapsedCarriageKeepsNoRecords(t *testing.T) {
	s := lapsed(t)
	if left := s.Kafka.Records("app-in-carried-repartition-g1"); len(left) > 0 {
		t.Errorf("%d records are left in the repartition", len(left))
	}
	s.carryAgain()
}

func TestALapsedCarriagesShelfMayBeDeleted(t *testing.T) {
	const shelf = "app-in-carried-waiting-changelog-g1"
	s := lapsed(t)
	s.Kafka.Forget(shelf)
	s.Kafka.Identify(shelf, [16]byte{0xFF})
	s.carryAgain()
}
