package move_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/record"
)

func (s *site) wantEffect(planned *move.Plan, phrase string, want bool) {
	s.T.Helper()
	if effects := planned.Effects(); strings.Contains(strings.Join(effects, "\n"), phrase) != want {
		s.T.Errorf("the plan says %q; that it has %q should be %v", effects, phrase, want)
	}
}

func TestOnePartitionsRecordsTeachNoRule(t *testing.T) {
	const hint = "--partitioner in="
	s, app := newSite(t, 1), counting(false)
	s.sendBy("app-in", by(config.Murmur2, 1))
	for n := 0; ; n++ { // the last happens to be where only CRC32 will put it
		if key := fmt.Append(nil, "last", n); partition.Any.Placing(key, 0, 3) == partition.Only(config.CRC32) {
			s.Produce("app-in", record.Raw{Key: key, Value: make([]byte, 8), Time: s.next + 1})
			break
		}
	}
	s.Check(s.RunApp(app, config.UntilEnd))
	s.Kafka.Grow("app-in", 3)
	s.wantEffect(s.rescale(app, 0), hint, true)
	s.sendBy("app-in", by(config.Murmur2, 3))
	s.Check(s.RunApp(app, config.UntilEnd))
	s.wantCounts(2)
	if why := s.manifest().Inputs["app-in"].Carried; why != "" {
		t.Errorf("the input is carried, as %s", why)
	}
	s.Kafka.Grow("app-in", 4)
	s.wantEffect(s.rescale(app, 0), hint, false)
}

func TestThePlanSaysIfPartitionsChangeNothing(t *testing.T) {
	const note = "--partitions changes nothing"
	for _, behind := range []bool{false, true} {
		s, app := newSite(t, 2), counting(false)
		if behind {
			app = chains
		}
		s.send(10)
		s.Check(s.RunApp(app, config.UntilEnd))
		s.wantEffect(s.rescale(app, 0), note, false)
		s.wantEffect(s.rescale(app, 5), note, !behind)
	}
}
