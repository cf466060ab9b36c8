package commit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

type rig struct {
	*simrig.Rig
	graph *plan.Graph
	order commit.Order
}

func newRig(t *testing.T, guarantee config.Guarantee, define func(*processor.Topology)) *rig {
	r := simrig.New(t)
	g, err := r.Admit("setup", define)
	r.Check(err)
	return &rig{r, g, commit.OrderFor(guarantee, g)}
}

type writer struct {
	*commit.Writer
	member *simrig.Member
}

func (r *rig) open(m *simrig.Member) writer {
	w := writer{member: m}
	r.Check(r.Do(m.Client, func(ctx context.Context) (err error) {
		w.Writer, err = commit.Open(ctx, m.Client, r.graph, r.order, m.Member, m.View().Tenure)
		return err
	}))
	return w
}

// epoch has read up to an offset, and has written that number to each topic.
func (r *rig) epoch(offset int64, topics ...string) []*task.Epoch {
	e := &task.Epoch{Task: plan.TaskID{Stage: "in"}, Positions: []task.Position{{Topic: r.graph.Topic(plan.External, "in"), Position: wire.At(offset)}}}
	raw := record.Raw{Key: []byte("k"), Value: fmt.Append(nil, offset)}
	for _, name := range topics {
		if changelog := r.graph.Topic(plan.Changelog, name); changelog != nil {
			e.Changes = append(e.Changes, plan.Out{Topic: changelog, Raw: raw})
		} else {
			e.Records = append(e.Records, plan.Out{Topic: r.graph.Topic(plan.External, name), Raw: raw})
		}
	}
	return []*task.Epoch{e}
}

func (r *rig) commit(w writer, epochs []*task.Epoch) error {
	return r.Do(w.member.Client, func(ctx context.Context) error { return commit.Epochs(ctx, w, r.order, epochs) })
}

func (r *rig) expect(want string) {
	r.T.Helper()
	r.Run(simkafka.MaxDelay)
	values := func(topic string) (values []string) {
		for _, raw := range r.Kafka.Records(topic) {
			values = append(values, string(raw.Value))
		}
		return values
	}
	if got := fmt.Sprintf("offset %d, state %v, output %v", r.Kafka.Offset("app-in", 0), values("app-counts-changelog"), values("app-out")); got != want {
		r.T.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAZombieWritesNoStateUnderAnyGuarantee(t *testing.T) {
	for _, guarantee := range []config.Guarantee{config.ExactlyOnce, config.AtLeastOnce, config.AtMostOnce} {
		t.Run(guarantee.String(), func(t *testing.T) {
			r := newRig(t, guarantee, simrig.Count)
			zombie := r.open(r.Join("a", r.graph))
			zombie.member.Stop() // so it does not hear that it has been dropped
			successor := r.open(r.Join("b", r.graph))
			r.Check(r.commit(successor, r.epoch(300, "counts", "out")))

			zombie.member.Client.AfterFunc(time.Second, func() { zombie.member.Resign(0) }) // now it does
			if err := r.commit(zombie, r.epoch(6, "counts", "out")); !errors.Is(err, group.ErrLost) {
				t.Errorf("the zombie's commit gave %v", err)
			}
			r.Run(time.Minute)
			r.expect("offset 300, state [300], output [300]")
		})
	}
}

func TestWhatACommitLeavesWhenItsOffsetsAreLost(t *testing.T) {
	for guarantee, want := range map[config.Guarantee]string{
		config.ExactlyOnce: "offset -1, state [], output []",
		config.AtLeastOnce: "offset -1, state [], output [5]",
		config.AtMostOnce:  "offset -1, state [], output []",
	} {
		t.Run(guarantee.String(), func(t *testing.T) {
			r := newRig(t, guarantee, simrig.Relay)
			w := r.open(r.Join("a", r.graph))
			r.Kafka.Choose = func(key kmsg.Key) simkafka.Delivery {
				if key == kmsg.OffsetCommit || key == kmsg.TxnOffsetCommit {
					return simkafka.LostRequest
				}
				return simkafka.Delivered
			}
			if err := r.commit(w, r.epoch(5, "out")); err == nil {
				t.Error("the commit succeeded")
			}
			r.Run(time.Minute)
			r.expect(want)
		})
	}
}

func TestADelayedCommitOfOffsetsAloneIsRefused(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Relay)
	m := r.Join("a", r.graph)
	r.Next(kmsg.OffsetCommit, simkafka.Delayed)
	if err := r.commit(r.open(m), r.epoch(5)); err == nil {
		t.Fatal("the commit was sent again")
	}
	r.Await("a new tenure", func() bool { return m.View().Joined })
	r.Check(r.commit(r.open(m), r.epoch(9, "out")))
	if r.Kafka.Quiet() {
		t.Fatal("the first commit was not delayed past the second")
	}
	r.expect("offset 9, state [], output [9]")
}

// Before transaction.version 2, a second EndTxn would end whichever transaction was open.
func TestTheEndOfATransactionIsSentAgainOnlyWhereThatIsSafe(t *testing.T) {
	for _, safe := range []bool{false, true} {
		t.Run(fmt.Sprint(safe), func(t *testing.T) {
			r := newRig(t, config.ExactlyOnce, simrig.Count)
			r.Kafka.EpochPerTransaction = safe
			w := r.open(r.Join("a", r.graph))
			r.Next(kmsg.EndTxn, simkafka.LostResponse)
			if err := r.commit(w, r.epoch(5, "counts", "out")); (err == nil) != safe {
				t.Errorf("got %v", err)
			}
			r.expect("offset 5, state [5], output [5]")
		})
	}
}

func TestANewWriterEndsTheLastOnesTransaction(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Count)
	m := r.Join("a", r.graph)
	r.Next(kmsg.EndTxn, simkafka.Delayed)
	if err := r.commit(r.open(m), r.epoch(5, "counts", "out")); err == nil {
		t.Fatal("the commit succeeded")
	}
	epochs := r.epoch(3, "counts", "out")
	r.Check(r.commit(r.open(m), epochs))
	r.expect("offset 3, state [3], output [3]")
	if end := epochs[0].ChangelogEnds[r.graph.Topic(plan.Changelog, "counts")]; end != 3 { // after a record and its marker
		t.Errorf("the changelog is said to end at %d", end)
	}
}

func TestACommitRidesOutARebalance(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Count)
	w := r.open(r.Join("a", r.graph))
	var offset int64
	w.member.Client.Go(func() {
		for ; len(r.Kafka.Members()) < 4 || offset%10 != 0; offset++ {
			r.Check(commit.Epochs(t.Context(), w, r.order, r.epoch(offset+1, "out")))
		}
	})
	for _, name := range []string{"b", "c", "d"} {
		r.Join(name, r.graph)
	}
	r.Run(time.Minute)
	if written := len(r.Kafka.Records("app-out")); offset == 0 || int64(written) != offset || r.Kafka.Offset("app-in", 0) != offset {
		t.Errorf("%d commits wrote %d records", offset, written)
	}
}

func TestOnlyAFormerMembersTransactionIsAborted(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Count)
	m, other := r.Join("a", r.graph), r.Client("b")
	r.Next(kmsg.EndTxn, simkafka.LostRequest)
	if err := r.commit(r.open(m), r.epoch(5, "counts")); err == nil {
		t.Fatal("the commit succeeded")
	}
	stableAfterAborting := func() error {
		return r.Do(other, func(ctx context.Context) error {
			commit.AbortOrphans(ctx, other, r.graph)
			_ = other.Sleep(ctx, 100*time.Millisecond)
			_, err := group.Stable(ctx, other, r.graph, r.graph.Tasks())
			return err
		})
	}
	if err := stableAfterAborting(); !errors.Is(err, kerr.UnstableOffsetCommit) {
		t.Errorf("while it is a member: %v", err)
	}
	m.Client.Kill()
	r.Run(2 * simrig.SessionTimeout)
	r.Check(stableAfterAborting())
	r.expect("offset -1, state [], output []")
}

func TestOffsetsThatOutgrowABatchGoInSeveralRequests(t *testing.T) {
	const tasks, batchBytes = 1000, 1 << 20
	for _, topics := range [][]string{nil, {"out"}} {
		r := newRig(t, config.ExactlyOnce, simrig.Relay)
		w := r.open(r.Join("a", r.graph))
		var epochs []*task.Epoch
		for offset := range int64(tasks) {
			epochs = append(epochs, r.epoch(offset)...)
			for writer := range int64(tasks) {
				epochs[offset].Positions[0].Upstream = append(epochs[offset].Positions[0].Upstream, writer*writer)
			}
		}
		size := len(epochs[0].Positions[0].Metadata())
		epochs, most, all := append(epochs, r.epoch(tasks, topics...)...), 0, 0
		r.Kafka.Amend = func(response kmsg.Response) {
			var positions int
			switch response := response.(type) {
			case *kmsg.OffsetCommitResponse:
				positions = len(response.Topics[0].Partitions)
			case *kmsg.TxnOffsetCommitResponse:
				positions = len(response.Topics[0].Partitions)
			}
			most, all = max(most, positions), all+positions
		}
		r.Check(r.commit(w, epochs))
		if most*size > batchBytes || all != tasks+1 {
			t.Errorf("a request had %d of the %d positions, each of %d bytes", most, all, size)
		}
		r.Run(simkafka.MaxDelay)
		if offset := r.Kafka.Offset("app-in", 0); offset != tasks {
			t.Errorf("the offset is %d", offset)
		}
	}
}
