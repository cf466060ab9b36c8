// Package kafka is what Weir asks of a cluster, and the requests about topics that
// are built on that. Package franz is the real client, and the simulator has a model.
package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Cluster is Kafka as one host reaches it. A request that fails with no response
// may still take effect, at any later time; one that succeeds may have been sent twice.
type Cluster interface {
	host.Host
	kmsg.Requestor
	// Fetcher returns a fetcher that holds about budget bytes, and works until the
	// context ends. Two on one Cluster would wait for each other's polls.
	Fetcher(ctx context.Context, budget int64) Fetcher
	// Fork returns other connections to the cluster, which last until the context ends.
	Fork(ctx context.Context) (Cluster, error)
	// Producer returns once the earlier transactions of its ID have ended.
	Producer(ctx context.Context, options ProducerOptions) (Producer, error)
}

// A Fetcher keeps streams filled. No two of them may be of one partition.
type Fetcher interface {
	// Open starts reading a partition. Notify is called, and must not block, whenever
	// the stream has something new to say.
	Open(topic *plan.Topic, partition int32, offset int64, notify func()) Stream
}

// A Stream is the committed records of one partition.
type Stream interface {
	record.Reader
	// Ready reports whether Next has anything to go on with.
	Ready() bool
	// End returns the last stable offset and when the broker gave it, if it is known.
	End() (offset int64, at time.Time, known bool)
	// Gaps counts the times that Next has passed over offsets which compaction has removed.
	Gaps() int
	Close()
}

// IsOutOfRange reports whether a stream has ended because its log does not have
// the offset that it needs.
func IsOutOfRange(err error) bool { return errors.Is(err, kerr.OffsetOutOfRange) }

// ProducerOptions describes a producer.
type ProducerOptions struct {
	// Topics has those that it writes, for their size limits. A family stands for those that are chosen.
	Topics []*plan.Topic
	// TransactionalID is empty for a producer that has no transactions.
	TransactionalID    string
	TransactionTimeout time.Duration
	// EpochPerTransaction says that the cluster has transaction.version 2: it adds
	// partitions and groups to a transaction by itself, and fences one transaction's
	// requests from the next.
	EpochPerTransaction bool
	// Measured is set for the one whose figures the instance's metrics show.
	Measured bool
}

// SendsOnce reports whether the producer must not repeat a request that got no answer.
// The first might arrive after the next commit, and nothing in it would tell the broker
// that it is old.
func (o ProducerOptions) SendsOnce(key kmsg.Key) bool {
	return key == kmsg.OffsetCommit || !o.EpochPerTransaction && (key == kmsg.TxnOffsetCommit || key == kmsg.EndTxn)
}

// A Producer writes records. After any error it can only be closed.
type Producer interface {
	kmsg.Requestor
	// ID returns the producer's ID and current epoch.
	ID(ctx context.Context) (id int64, epoch int16, err error)
	// Begin opens a transaction, which must have a record before it can end.
	Begin() error
	// Write returns once every record is acknowledged, with its Offset set. Its error is
	// Rejected if some records are themselves at fault.
	Write(ctx context.Context, batches [][]plan.Out) error
	// Obstacle returns what the Write under way is trying again, and why, if that is known.
	// Any goroutine may call it.
	Obstacle() (host.Attempt, error)
	Commit(ctx context.Context) error
	// Abort ends the open transaction, if the broker can be reached in time.
	Abort(ctx context.Context)
	Close()
}
