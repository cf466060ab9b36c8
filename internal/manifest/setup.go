package manifest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// recheckInterval is well within the five minutes between a broker's rounds of retention.
const recheckInterval = 15 * time.Second

// need returns what an app asks of its manifest's topic. The manifest may be nil.
func need(app plan.App, m *Manifest) (*plan.Topic, kafka.Need) {
	topic, size := &plan.Topic{Kafka: app.Manifest, Partitions: 1}, 0
	if m != nil {
		size = len(m.Encode())*9/8 + 2<<10 // it gains IDs, and notes of what has been committed
	}
	return topic, kafka.NotesNeed(topic, size)
}

// CheckTopic refuses a command that is about to write a manifest which the cluster would not take or keep.
func CheckTopic(ctx context.Context, cluster kafka.Cluster, app plan.App, m *Manifest) error {
	_, n := need(app, m)
	_, err := kafka.Prepare(ctx, cluster, app, n)
	return err
}

// prepare checks all the app's topics, and changes nothing. The manifest is nil if the graph
// has been refused already.
func (a *Admission) prepare(ctx context.Context, m *Manifest) (err error) {
	_, own := need(a.graph.App, m)
	needs := append(kafka.NeedsOf(a.graph, func(*plan.Topic) bool { return true }), own)
	a.setup, err = kafka.Prepare(ctx, a.cluster, a.graph.App, needs...)
	if err == nil && !a.setup.Creates() { // the writer will find out, and no topic is left behind
		return nil
	}
	return allFaults(err, a.checkTransactions(ctx))
}

// checkTransactions asks for the coordinator, as taking the ID would fence whoever has it.
func (a *Admission) checkTransactions(ctx context.Context) error {
	if !commit.OrderFor(a.graph.App.Guarantee, a.graph).Transactional() {
		return nil
	}
	prefix := a.graph.App.ID + "-"
	request := kmsg.NewPtrFindCoordinatorRequest()
	request.CoordinatorType, request.CoordinatorKey = 1, prefix+a.applicant.InstanceID
	response, err := request.RequestWith(ctx, a.cluster)
	if err == nil {
		err = kerr.ErrorForCode(response.ErrorCode)
	}
	if errors.Is(err, kerr.TransactionalIDAuthorizationFailed) {
		return fmt.Errorf("the app may not use the transactional ID %s: allow it to write IDs with the prefix %s: %w", request.CoordinatorKey, prefix, err)
	}
	if errors.As(err, new(*kerr.Error)) { // the coordinator is not there yet, which is no fault
		return nil
	}
	return err
}

// allFaults joins refusals. Any other error means that the list is not yet whole.
func allFaults(errs ...error) error {
	for _, err := range errs {
		if err != nil && !kafka.Refused(err) {
			return err
		}
	}
	return errors.Join(errs...)
}

// recheck looks at the topics' configs, if that is due. The first look is at once, since a
// topic may not have become what its dry run said.
func (a *Admission) recheck(ctx context.Context) error {
	now := a.cluster.Now()
	if last := a.rechecked.Load(); last != nil && now.Sub(*last) < recheckInterval {
		return nil
	}
	err := a.setup.Recheck(ctx)
	if err == nil {
		a.rechecked.Store(&now)
	}
	return err
}
