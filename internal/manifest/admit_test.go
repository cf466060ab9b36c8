package manifest_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func store(name string, options ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, options...)
}

func rekeyed(in processor.Stream[string, int64]) processor.Stream[string, int64] {
	return processor.KeyBy(in, func(key string, _ int64) string { return key[:1] })
}

// withBranch has, beside simrig.Count's, a count behind the repartition "extra".
func withBranch(t *processor.Topology) {
	in := simrig.Numbers("in").Read(t)
	processor.Count(in, store("counts")).To(simrig.Numbers("out"))
	processor.Count(rekeyed(in), store("extra")).To(simrig.Numbers("extras"))
}

// withDetour is simrig.Relay by way of the repartition "extra".
func withDetour(t *processor.Topology) {
	rekeyed(simrig.Numbers("in").Read(t)).Repartition("extra", codec.String, codec.Int64).To(simrig.Numbers("out"))
}

// started returns the one member of an app, which has committed an offset.
func started(t *testing.T, define func(*processor.Topology)) (*simrig.Rig, *simrig.Member) {
	r := simrig.New(t)
	g, err := r.Admit("first", define)
	r.Check(err)
	m := r.Join("first", g)
	r.Check(r.Do(m.Client, func(ctx context.Context) error {
		w, err := commit.Open(ctx, m.Client, g, commit.Atomic, m.Member, 0)
		r.Check(err)
		first := new(task.Epoch)
		for _, topic := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil }) {
			first.Positions = append(first.Positions, task.Position{Topic: topic, Position: wire.At(0)})
		}
		return w.Offsets(ctx, []*task.Epoch{first})
	}))
	return r, m
}

func kill(r *simrig.Rig, m *simrig.Member) {
	m.Client.Kill()
	r.Run(2 * simrig.SessionTimeout)
}

func fill(r *simrig.Rig, topic string) {
	for range 5 {
		r.Kafka.Append(topic, 1, record.Raw{Key: []byte("k"), Value: []byte("v")})
	}
}

func expectAdmission(r *simrig.Rig, define func(*processor.Topology), refusal string) {
	r.T.Helper()
	_, err := r.Admit("second", define)
	if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		r.T.Errorf("got %v, want %q", err, refusal)
	}
}

func TestTheSameVersionWritesTheManifestOnce(t *testing.T) {
	r, _ := started(t, withBranch)
	expectAdmission(r, withBranch, "")
	if n := len(r.Kafka.Records("app-manifest")); n != 1 {
		t.Errorf("there are %d manifests", n)
	}
}

func TestAVersionMayLackABranchWithUnreadRecords(t *testing.T) {
	r, m := started(t, withBranch)
	fill(r, "app-extra-repartition")
	expectAdmission(r, simrig.Count, "")
	kill(r, m)
	expectAdmission(r, simrig.Count, "")
	expectAdmission(r, withBranch, "")
}

func TestRecordsOwedToAnOutputNeedAMemberThatReadsThem(t *testing.T) {
	r, m := started(t, withDetour)
	fill(r, "app-extra-repartition")
	expectAdmission(r, simrig.Relay, "")
	kill(r, m)
	expectAdmission(r, simrig.Relay, "does not read app-extra-repartition, which still has records")
	expectAdmission(r, withDetour, "")
}

func TestARepartitionThatHasBeenReadMayGo(t *testing.T) {
	r, m := started(t, withDetour)
	kill(r, m)
	expectAdmission(r, simrig.Relay, "")
}

func TestAManifestThatDoesNotSayWhereRecordsLeadOwesThem(t *testing.T) {
	r, m := started(t, withBranch)
	fill(r, "app-extra-repartition")
	kill(r, m)
	stored, err := manifest.Decode(r.Kafka.Records("app-manifest")[0].Value)
	r.Check(err)
	stored.At, stored.Inputs["app-extra-repartition"].Queue.Way = 1, nil
	r.Kafka.Append("app-manifest", 0, record.Raw{Value: stored.Encode()})
	expectAdmission(r, simrig.Count, "still has records")
}

func TestAStoreIsRefusedAnotherMeaning(t *testing.T) {
	for refusal, define := range map[string]func(*processor.Topology){
		`the store "counts" holds state for "", but this version has state for "hourly"`: func(t *processor.Topology) {
			processor.Count(simrig.Numbers("in").Read(t), store("counts", kstore.Layout("hourly")))
		},
		`is partitioned like [app-in], but is now fed from [app-counts-repartition]`: func(t *processor.Topology) {
			processor.Count(rekeyed(simrig.Numbers("in").Read(t)), store("counts"))
		},
	} {
		r, _ := started(t, simrig.Count)
		expectAdmission(r, define, "stop every instance first")
		fill(r, "app-counts-changelog")
		expectAdmission(r, define, refusal)
		expectAdmission(r, simrig.Count, "")
	}
}

func TestStateWithNoOffsetsIsRefused(t *testing.T) {
	r := simrig.New(t)
	expectAdmission(r, simrig.Count, "")
	fill(r, "app-counts-changelog")
	expectAdmission(r, simrig.Count, "would be written or counted twice")
}

func TestWhatTheManifestItselfRefuses(t *testing.T) {
	for stored, refusal := range map[string]string{
		`{"version":1,"replaying":true}`: "a replay of this app did not finish",
		`{"version":3}`:                  "newer",
		`{"version":1,"inputs":7}`:       "manifest is",
	} {
		r := simrig.New(t)
		r.Kafka.Create("app-manifest", 1, true)
		r.Kafka.Append("app-manifest", 0, record.Raw{Value: []byte(stored)})
		expectAdmission(r, simrig.Count, refusal)
	}
}

// outputAt counts behind the repartition "extra", and writes "out" from either side of it.
func outputAt(before, behind bool) func(*processor.Topology) {
	return func(t *processor.Topology) {
		in := simrig.Numbers("in").Read(t)
		moved := rekeyed(in).Repartition("extra", codec.String, codec.Int64)
		processor.Count(moved, store("extra"))
		if before {
			in.To(simrig.Numbers("out"))
		}
		if behind {
			moved.To(simrig.Numbers("out"))
		}
	}
}

func TestAnOutputCrossesARepartitionOnlyWhenNothingIsInIt(t *testing.T) {
	for _, before := range []bool{true, false} {
		from, to := outputAt(before, !before), outputAt(!before, before)
		r, m := started(t, from)
		expectAdmission(r, to, "stop every instance first")
		kill(r, m)
		expectAdmission(r, to, "")

		r, m = started(t, from)
		kill(r, m)
		fill(r, "app-extra-repartition")
		expectAdmission(r, to, "moves app-out across app-extra-repartition, which still has records")
	}
}

func TestAnOutputMayBeAddedOrRemovedBehindARepartition(t *testing.T) {
	for _, before := range []bool{true, false} {
		r, _ := started(t, outputAt(before, false))
		fill(r, "app-extra-repartition")
		expectAdmission(r, outputAt(before, true), "")
		expectAdmission(r, outputAt(before, false), "")
	}
}

func TestOnlyRecordsCountAsUnread(t *testing.T) {
	r, m := started(t, withDetour)
	kill(r, m)
	r.Kafka.AppendHeld("app-extra-repartition", 0, record.Raw{Value: []byte("aborted")}, 5*time.Second, false)
	expectAdmission(r, simrig.Relay, "")

	r, m = started(t, withDetour)
	kill(r, m)
	r.Kafka.Append("app-extra-repartition", 0, record.Raw{Value: []byte("with no marker after it")})
	expectAdmission(r, simrig.Relay, "still has records")
}

// The last release retires a repartition in this way, even while another version writes it.
func TestARetiredRepartitionIsOwedUntilItsOffsetsExpire(t *testing.T) {
	for _, expired := range []bool{false, true} {
		r, m := started(t, withDetour)
		kill(r, m)
		retired, refusal := "app-extra-repartition", "still has records"
		if expired {
			retired, refusal = "app-forgotten-repartition", ""
			r.Kafka.Create(retired, 2, false)
		}
		fill(r, retired)
		r.Kafka.Append("app-manifest", 0, record.Raw{Value: fmt.Appendf(nil, `{"version":1,"retired":[%q]}`, retired)})
		expectAdmission(r, simrig.Relay, refusal)
	}
}
