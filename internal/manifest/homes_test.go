package manifest_test

import (
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func byCRC32(key []byte) int32 { return int32(crc32.ChecksumIEEE(key) % 2) }

func place(r *simrig.Rig, topic string, where func(key []byte) int32) {
	for n := range 30 {
		key := fmt.Append(nil, "key-", n)
		r.Kafka.Append(topic, where(key), record.Raw{Key: key, Value: []byte("\x01........")})
	}
}

// released returns simrig.Count as version 1 of the manifest had it, with state that lies by a rule.
func released(t *testing.T, where func(key []byte) int32) *simrig.Rig {
	r, m := started(t, simrig.Count)
	kill(r, m)
	place(r, "app-counts-changelog", where)
	r.Kafka.Forget("app-manifest")
	r.Kafka.Append("app-manifest", 0, record.Raw{Key: []byte("manifest"), Value: []byte(
		`{"version":1,"inputs":{"app-in":{"stage":"in"}},"stores":{"counts":{"inputs":["app-in"]}}}`)})
	return r
}

func expectPlacement(r *simrig.Rig, g *plan.Graph, rules partition.Rules, whyCarried string) {
	r.T.Helper()
	const width = 2
	in := g.Topic(plan.External, "in")
	if in.Home.Rules() != rules || in.Home.Width != width || !strings.Contains(in.WhyCarried, whyCarried) || (in.Carrier == nil) != (whyCarried == "") {
		r.T.Errorf("the homes are %d by %v, carried for %q; want %d by %v, for %q", in.Home.Width, in.Home.Rules(), in.WhyCarried, width, rules, whyCarried)
	}
}

func TestTheReleasesStateStaysWhereItLies(t *testing.T) {
	r := released(t, byCRC32)
	g, err := r.Admit("second", simrig.Count)
	r.Check(err)
	expectPlacement(r, g, partition.Only(config.CRC32), "")

	r = released(t, byCRC32)
	place(r, "app-in", func(key []byte) int32 { return partition.Of(config.Murmur2, key, 2) })
	g, err = r.Admit("second", simrig.Count)
	r.Check(err)
	expectPlacement(r, g, partition.Only(config.CRC32), "is not where crc32 puts it")
}

func TestTheReleasesStateIsRefusedIfItLiesByNoKnownRule(t *testing.T) {
	r := released(t, func(key []byte) int32 { return int32(len(key) % 2) })
	expectAdmission(r, simrig.Count, `the store "counts" lies by no rule that Weir can compute`)
}

// The rig's members report as those of the first release do.
func TestOrderWaitsForTheLastInstanceOfAnEarlierRelease(t *testing.T) {
	moved := func(t *processor.Topology) processor.Stream[string, int64] {
		return simrig.Numbers("in").Read(t).Repartition("moved", codec.String, codec.Int64)
	}
	r, m := started(t, func(t *processor.Topology) { moved(t).To(simrig.Numbers("out")) })
	sorted := func() bool {
		g, err := r.Admit("second", func(t *processor.Topology) {
			processor.Fold(moved(t), store("last"), func(_, v int64) (int64, error) { return v, nil }).To(simrig.Numbers("out"))
		})
		r.Check(err)
		return g.Topic(plan.Repartition, "moved").Shelf != nil
	}
	if sorted() {
		t.Error("the repartition is read in order beside an instance that cannot")
	}
	kill(r, m)
	if !sorted() {
		t.Error("the repartition is still read as it comes")
	}
}

func TestPausesWaitForTheLastInstanceOfAnEarlierRelease(t *testing.T) {
	join := func(t *processor.Topology) {
		in := simrig.Numbers("in").Read(t)
		pairs, _ := windows.Join(in, in, store("lefts"), store("rights"), windows.Within{}, func(_ string, l, _ int64) (int64, error) { return l, nil })
		pairs.To(simrig.Numbers("out"))
	}
	r, m := started(t, join)
	for _, want := range []bool{true, false} {
		g, err := r.Admit("second", join)
		if r.Check(err); g.Unpaused != want {
			t.Errorf("Unpaused is %t", g.Unpaused)
		}
		if want {
			kill(r, m)
		}
	}
}

func TestOneStrayDeepInTheReleasesStateIsFound(t *testing.T) {
	r := released(t, byCRC32)
	for range 200 {
		place(r, "app-counts-changelog", byCRC32)
	}
	r.Kafka.Append("app-counts-changelog", 1-byCRC32([]byte("k")), record.Raw{Key: []byte("k"), Value: []byte("\x01........")})
	expectAdmission(r, simrig.Count, "lies by no rule")
}

func TestWhatAnEarlierReleaseStoresDuringAnUpgradeIsChecked(t *testing.T) {
	r := released(t, byCRC32)
	g, err := plan.Build(simrig.Count)
	r.Check(err)
	r.Check(g.Bind(new(config.Default("app"))))
	old := r.Join("old", g)
	expectAdmission(r, simrig.Count, "")
	place(r, "app-counts-changelog", func(key []byte) int32 { return 1 - byCRC32(key) })
	kill(r, old)
	expectAdmission(r, simrig.Count, "lies by no rule")
}

func TestABacklogIsLookedAtBesideAMemberThatMayBeDead(t *testing.T) {
	r := simrig.New(t)
	g, err := r.Admit("first", simrig.Count)
	r.Check(err)
	r.Join("first", g)
	place(r, "app-in", byCRC32)
	g, err = r.Admit("second", simrig.Count)
	r.Check(err)
	expectPlacement(r, g, partition.Only(config.CRC32), "")
}

func TestWhatAReplayPassesOverIsNoStray(t *testing.T) {
	r, m := started(t, simrig.Count)
	kill(r, m)
	leftover := []byte("k")
	in := 1 - byCRC32(leftover)
	r.Kafka.Append("app-in", in, record.Raw{Key: leftover, Value: []byte("\x01........")})
	place(r, "app-in", byCRC32)
	r.Kafka.Forget("app-manifest")
	r.Kafka.Append("app-manifest", 0, record.Raw{Key: []byte("manifest"), Value: fmt.Appendf(nil,
		`{"version":2,"generation":1,"inputs":{"app-in":{"leftovers":{"offsets":{"%d":[0]}}}}}`, in)})
	g, err := r.Admit("second", simrig.Count)
	r.Check(err)
	expectPlacement(r, g, partition.Only(config.CRC32), "")
}
