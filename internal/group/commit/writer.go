package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A Writer is the Log of one tenure. After any error it must be closed; opening the
// next one ends whatever transaction it left.
type Writer struct {
	cluster  kafka.Cluster
	producer kafka.Producer
	member   *group.Member
	tenure   group.Tenure

	generation          int // of the app's state
	epochPerTransaction bool
	open                bool // a transaction is
}

func transactionalID(appID, instanceID string) string { return appID + "-" + instanceID }

// TimeoutOf returns how long a member's transactions may take. One opens at the seal, so it
// lasts one commit and at worst a rebalance.
func TimeoutOf(id group.Identity) time.Duration {
	return cmp.Or(id.TransactionTimeout, min(20*time.Second+id.SessionTimeout, 15*time.Minute))
}

// Open returns a writer once the instance's earlier transactions have ended.
func Open(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, order Order, member *group.Member, tenure group.Tenure) (*Writer, error) {
	options := kafka.ProducerOptions{Topics: slices.Concat(g.Topics, g.Families()), Measured: true}
	if order.Transactional() {
		options.TransactionalID, options.TransactionTimeout = transactionalID(member.AppID, member.InstanceID), TimeoutOf(member.Identity)
	}
	producer, err := kafka.Retry(ctx, cluster, "start a producer", func() (_ kafka.Producer, err error) {
		if options.EpochPerTransaction, err = hasEpochPerTransaction(ctx, cluster); err != nil {
			return nil, err
		}
		return cluster.Producer(ctx, options)
	})
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return nil, fmt.Errorf("the app may not use the transactional ID %s: allow it to write IDs with the prefix %s: %w",
			options.TransactionalID, transactionalID(member.AppID, ""), err)
	}
	if errors.Is(err, kerr.InvalidTransactionTimeout) {
		return nil, fmt.Errorf("the broker does not allow a transaction of %v: give a --transaction-timeout within its transaction.max.timeout.ms: %w",
			options.TransactionTimeout, err)
	}
	if err != nil {
		return nil, fmt.Errorf("starting a producer: %w", err)
	}
	return &Writer{
		cluster: cluster, producer: producer, member: member, tenure: tenure,
		generation: g.App.Generation, epochPerTransaction: options.EpochPerTransaction,
	}, nil
}

func hasEpochPerTransaction(ctx context.Context, cluster kmsg.Requestor) (bool, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "weir", "1"
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(response.FinalizedFeatures, func(f kmsg.ApiVersionsResponseFinalizedFeature) bool {
		return f.Name == "transaction.version" && f.MaxVersionLevel >= 2
	}), kerr.ErrorForCode(response.ErrorCode)
}

// Begin opens a transaction.
func (w *Writer) Begin() error {
	w.open = true
	return w.producer.Begin()
}

// Write returns once every record is acknowledged, and sets their offsets.
func (w *Writer) Write(ctx context.Context, batches [][]plan.Out) error {
	return w.producer.Write(ctx, batches)
}

// Obstacle returns what a write is trying again, and why. Any goroutine may call it.
func (w *Writer) Obstacle() (host.Attempt, error) { return w.producer.Obstacle() }

// End commits the transaction.
func (w *Writer) End(ctx context.Context) error {
	err := w.producer.Commit(ctx)
	w.open = err != nil
	return err
}

// Abort ends a transaction that is open, if the broker can be reached in time.
func (w *Writer) Abort(ctx context.Context) {
	if w.open {
		w.producer.Abort(ctx)
	}
}

// Close drops the connections.
func (w *Writer) Close() { w.producer.Close() }
