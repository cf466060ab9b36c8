package move_test

import (
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/wire/record"
)

func TestOldRecordsBehindAProducersOpenTransactionStillComeFirst(t *testing.T) {
	for name, visible := range map[string]int{"all": 0, "some": 30} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			s.send(20)
			s.Check(s.RunApp(chains, config.UntilEnd))
			s.send(visible)
			s.Kafka.AppendHeld("app-in", 0, record.Raw{Key: []byte("aborted")}, 5*time.Second, false)
			s.send(50)
			s.Kafka.Grow("app-in", 3)
			s.send(50)
			s.rescale(chains, 0)
			s.Launch("a", chains, config.UntilCancelled)
			s.Run(10 * time.Second)
			s.checkChains()
			if why := s.manifest().Inputs["app-in"].Carried; why != "" {
				t.Errorf("it is carried, as %s", why)
			}
		})
	}
}
