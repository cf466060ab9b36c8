package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// AbortOrphans aborts the open transactions of the app's former members. Until
// they end, they block the group's offsets and every reader of what they wrote. It
// only saves time, so a failure is only logged: they also time out.
func AbortOrphans(ctx context.Context, cluster kafka.Cluster, g *plan.Graph) {
	ids, err := orphans(ctx, cluster, g)
	for _, id := range ids {
		cluster.Log().Info("aborting a former member's transaction", "transactionalID", id)
		err = errors.Join(err, abort(ctx, cluster, id))
	}
	if err != nil && ctx.Err() == nil {
		cluster.Log().Warn("could not abort former members' transactions, so they must time out", "error", err)
	}
}

// AbortOwn aborts the open transaction of an instance that has no writer, if it has one
// and the broker can be reached in time.
func AbortOwn(ctx context.Context, cluster kafka.Cluster, self group.Identity) {
	_ = abort(ctx, cluster, transactionalID(self.AppID, self.InstanceID)) // else its successor or its timeout will
}

func orphans(ctx context.Context, cluster kafka.Cluster, g *plan.Graph) (ids []string, err error) {
	suspects, err := ongoing(ctx, cluster, transactionalID(g.App.ID, ""))
	if len(suspects) == 0 {
		return nil, err
	}
	// Described after the listing, so a new member's first transaction is spared.
	described, err := group.Describe(ctx, cluster, g.App.ID)
	if err != nil {
		return nil, err
	}
	suspects = slices.DeleteFunc(suspects, func(id string) bool {
		return slices.ContainsFunc(described.Members, func(m group.Described) bool { return transactionalID(g.App.ID, m.Instance) == id })
	})
	if len(suspects) == 0 {
		return nil, nil
	}
	request := kmsg.NewPtrDescribeTransactionsRequest()
	request.TransactionalIDs = suspects
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, err
	}
	positions, err := group.Committed(ctx, cluster, g)
	if err != nil {
		return nil, err
	}
	for _, transaction := range response.TransactionStates {
		switch failure := kerr.ErrorForCode(transaction.ErrorCode); {
		case errors.Is(failure, kerr.TransactionalIDNotFound): // it has ended and expired
		case isOurs(&transaction, g, positions):
			ids = append(ids, transaction.TransactionalID)
		case failure != nil:
			err = errors.Join(err, fmt.Errorf("describing %s: %w", transaction.TransactionalID, failure))
		}
	}
	return ids, err
}

// AnyOpen reports whether one of some members is seen to have a transaction open.
func AnyOpen(ctx context.Context, cluster kafka.Cluster, appID string, members []group.Described) bool {
	ids, _ := ongoing(ctx, cluster, transactionalID(appID, "")) // not every broker lists them
	return slices.ContainsFunc(members, func(m group.Described) bool { return slices.Contains(ids, transactionalID(appID, m.Instance)) })
}

// ongoing returns what the brokers that answer have listed, even if some do not.
func ongoing(ctx context.Context, cluster kafka.Cluster, prefix string) (ids []string, err error) {
	request := kmsg.NewPtrListTransactionsRequest()
	request.StateFilters = []string{"Ongoing"}
	response, err := request.RequestWith(ctx, cluster)
	if response == nil {
		return nil, err
	}
	for _, transaction := range response.TransactionStates {
		if strings.HasPrefix(transaction.TransactionalID, prefix) {
			ids = append(ids, transaction.TransactionalID)
		}
	}
	return ids, cmp.Or(err, kerr.ErrorForCode(response.ErrorCode))
}

// isOurs needs more than the prefix: "a-b-c" may be instance "b-c" of app "a", or
// instance "c" of "a-b".
func isOurs(transaction *kmsg.DescribeTransactionsResponseTransactionState, g *plan.Graph, snapshot grouptime.Snapshot) bool {
	for _, positions := range snapshot {
		if slices.ContainsFunc(positions, func(p wire.Position) bool { return transactionalID(g.App.ID, p.Writer) == transaction.TransactionalID }) {
			return true
		}
	}
	return slices.ContainsFunc(transaction.Topics, func(wrote kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
		return slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool { return t.Role != plan.External && t.Kafka == wrote.Topic })
	})
}

// abort takes over a transactional ID, as a restart of its instance would.
func abort(ctx context.Context, cluster kafka.Cluster, id string) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &id, 1000 // it begins none
	response, err := request.RequestWith(ctx, cluster)
	if err == nil && response.ErrorCode != kerr.ConcurrentTransactions.Code { // that says it is aborting
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	return err
}
