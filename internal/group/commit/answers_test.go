package commit_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
)

// answerOffsets gives each commit of offsets that code, in a transaction or not.
func (r *rig) answerOffsets(failure *kerr.Error) {
	r.Kafka.Amend = func(response kmsg.Response) {
		switch response := response.(type) {
		case *kmsg.OffsetCommitResponse:
			response.Topics[0].Partitions[0].ErrorCode = failure.Code
		case *kmsg.TxnOffsetCommitResponse:
			response.Topics[0].Partitions[0].ErrorCode = failure.Code
		}
	}
}

func TestATransactionWhoseOffsetsAreNotAcknowledgedIsNotCommitted(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Count)
	w := r.open(r.Join("a", r.graph))
	simrig.Amend(r.Rig, func(response *kmsg.TxnOffsetCommitResponse) { response.Topics = nil })
	if err := r.commit(w, r.epoch(5, "counts", "out")); err == nil || kafka.Refused(err) {
		t.Errorf("got %v", err)
	}
	r.Run(time.Minute)
	r.expect("offset -1, state [], output []")
}

func TestAtMostOnceWritesNothingUntilItsOffsetsAreAcknowledged(t *testing.T) {
	r := newRig(t, config.AtMostOnce, simrig.Relay)
	w := r.open(r.Join("a", r.graph))
	simrig.Amend(r.Rig, func(response *kmsg.OffsetCommitResponse) { response.Topics[0].Partitions = nil })
	if err := r.commit(w, r.epoch(5, "out")); err == nil || kafka.Refused(err) {
		t.Errorf("got %v", err)
	}
	r.expect("offset 5, state [], output []")
}

func TestACommitThatWaitsLongForItsCoordinatorSaysSoAndGoesOn(t *testing.T) {
	for _, failure := range []*kerr.Error{kerr.CoordinatorNotAvailable, kerr.RequestTimedOut} {
		r := newRig(t, config.AtLeastOnce, simrig.Relay)
		w := r.open(r.Join("a", r.graph))
		r.answerOffsets(failure)
		r.After(50*time.Second, func() { r.Kafka.Amend = nil })
		r.Check(r.commit(w, r.epoch(5, "out")))
		if !r.Logged("offsets", failure.Message) {
			t.Errorf("%s is not in the log", failure.Message)
		}
		r.expect("offset 5, state [], output [5]")
	}
}

func TestOffsetsThatCanNeverBeStoredStopTheAppWithTheFix(t *testing.T) {
	for failure, fix := range map[*kerr.Error]string{kerr.InvalidCommitOffsetSize: "max.message.bytes", kerr.OffsetMetadataTooLarge: "offset.metadata.max.bytes"} {
		for _, guarantee := range []config.Guarantee{config.ExactlyOnce, config.AtLeastOnce} {
			r := newRig(t, guarantee, simrig.Relay)
			w := r.open(r.Join("a", r.graph))
			r.answerOffsets(failure)
			if err := r.commit(w, r.epoch(5, "out")); !kafka.Refused(err) || !strings.Contains(err.Error(), fix) {
				t.Errorf("%v: got %v", guarantee, err)
			}
		}
	}
}

func TestAFormerMembersTransactionThatCannotBeDescribedIsReported(t *testing.T) {
	r := newRig(t, config.ExactlyOnce, simrig.Count)
	m, other := r.Join("a", r.graph), r.Client("b")
	r.Next(kmsg.EndTxn, simkafka.LostRequest)
	if err := r.commit(r.open(m), r.epoch(5, "counts")); err == nil {
		t.Fatal("the commit succeeded")
	}
	m.Client.Kill()
	r.Run(2 * simrig.SessionTimeout)
	simrig.Amend(r.Rig, func(response *kmsg.DescribeTransactionsResponse) {
		response.TransactionStates[0].ErrorCode, response.TransactionStates[0].Topics = kerr.CoordinatorLoadInProgress.Code, nil
	})
	r.Check(r.Do(other, func(ctx context.Context) error {
		commit.AbortOrphans(ctx, other, r.graph)
		return nil
	}))
	if !r.Logged("app-a", kerr.CoordinatorLoadInProgress.Message) {
		t.Error("it is not in the log")
	}
}
