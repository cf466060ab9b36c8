package txn

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/offsets"
	"github.com/weirstream/weir/internal/plan"
)

// AbortOrphans aborts the open transactions of the app's former members. Until
// they end, they block the group's offsets and every reader of what they wrote.
func AbortOrphans(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) error {
	admin := kadm.NewClient(client)
	listed, err := admin.ListTransactions(ctx, nil, []string{"Ongoing"})
	suspects := slices.DeleteFunc(listed.TransactionalIDs(), func(id string) bool { return !strings.HasPrefix(id, ID(settings.AppID, "")) })
	if len(suspects) == 0 {
		return err
	}
	// Described after the listing, so a new member's first transaction is spared.
	described, err := group.Describe(ctx, client, settings.AppID)
	if err != nil {
		return err
	}
	suspects = slices.DeleteFunc(suspects, func(id string) bool {
		return slices.ContainsFunc(described.Members, func(m group.Described) bool { return ID(settings.AppID, m.Instance) == id })
	})
	if len(suspects) == 0 {
		return nil
	}
	transactions, err := admin.DescribeTransactions(ctx, suspects...)
	if err != nil {
		return err
	}
	ours, err := evidence(ctx, client, settings, g)
	if err != nil {
		return err
	}
	for id, transaction := range transactions {
		if ours(id, transaction.Topics) {
			settings.Log().Info("aborting a former member's transaction", "transactionalID", id)
			err = errors.Join(err, abort(ctx, client, settings, id))
		}
	}
	return err
}

// evidence returns the test of whether a transaction is this app's. The prefix
// is not enough: "a-b-c" may be instance "b-c" of app "a" or instance "c" of "a-b".
func evidence(ctx context.Context, client *kgo.Client, settings *config.Settings, g *plan.Graph) (func(string, kadm.TopicsSet) bool, error) {
	snapshot, err := offsets.Committed(ctx, client, settings.AppID, g)
	writers := map[string]bool{}
	for _, positions := range snapshot {
		for _, p := range positions {
			writers[ID(settings.AppID, p.Writer)] = true
		}
	}
	return func(id string, wrote kadm.TopicsSet) bool {
		return writers[id] || slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool { return t.Role != plan.External && wrote[t.Kafka] != nil })
	}, err
}

// abort takes over a transactional ID, as a restart of its instance would.
func abort(ctx context.Context, client *kgo.Client, settings *config.Settings, id string) error {
	request := kmsg.NewPtrInitProducerIDRequest()
	request.TransactionalID, request.TransactionTimeoutMillis = &id, int32(timeout(settings).Milliseconds())
	response, err := request.RequestWith(ctx, client)
	if err == nil && response.ErrorCode != kerr.ConcurrentTransactions.Code { // that says it is aborting
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	return err
}
