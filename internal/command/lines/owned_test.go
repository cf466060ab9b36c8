package lines_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// owning sums each record under another key than its own.
func owning[K any](keys codec.Codec[K], keyOf func(string) K, owner func(K) string) simrig.App {
	return func(t *processor.Topology) {
		store := kstore.Define("own", keys, codec.Int64)
		processor.Process(simrig.Numbers("in").Read(t), "own", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			own := store.Open(c)
			return func(r processor.Record[string, int64]) error {
				sum, _ := own.Get(keyOf(r.Key))
				own.Put(keyOf(r.Key), sum+r.Value)
				return nil
			}, nil
		}, processor.Owned(store, codec.String, owner))
	}
}

func TestKeysWithOwnersAreDumpedAndLoaded(t *testing.T) {
	type day struct{ Of string }
	monday := func(key string) string { return "mon/" + key }
	round := func(s *site) {
		for i := range 20 {
			s.send(fmt.Sprint("k", i), 1, 1)
		}
		s.run()
	}
	for key, app := range map[string]simrig.App{
		`{"Of":"k%d"}`: owning(codec.JSON[day](), func(key string) day { return day{key} }, func(d day) string { return d.Of }),
		`"mon/k%d"`:    owning(codec.String, monday, func(key string) string { return key[4:] }),
	} {
		all := func(sum int) (lines []string) {
			for i := range 20 {
				lines = append(lines, fmt.Sprintf(`{"key":`+key+`,"value":%d}`, i, sum))
			}
			return lines
		}
		s := newSite(t, app)
		round(s)
		s.has("own", all(1)...)
		s.load("own", all(10)...)
		round(s)
		s.has("own", all(11)...)
	}

	s := newSite(t, owning(codec.String, monday, func(string) string { return "nobody" }))
	round(s)
	if dumped := strings.Join(s.dump("own"), ""); !strings.Contains(dumped, `"task"`) {
		t.Errorf("the store has %v", dumped)
	}
	s.refused(s.tryLoad("own", line("mon/k1", 2)), "gets no records with that key")
}
