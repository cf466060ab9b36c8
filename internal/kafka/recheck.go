package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/plan"
)

// ErrReconfigured means that an instance must learn the facts about its topics again.
var ErrReconfigured = errors.New("a topic's configuration has changed")

// Recheck returns a permanent error if the topics have been given faults since they were set
// up, or ErrReconfigured if one forgets deletions sooner than the copies of it assume.
func (s *Setup) Recheck(ctx context.Context) error {
	var names []string
	for _, step := range s.steps {
		names = append(names, step.topic.Kafka)
	}
	described, err := describeAll(ctx, s.cluster, names)
	if err != nil {
		return err
	}
	var (
		faults  []error
		changed error
	)
	for _, step := range s.steps {
		t, now := step.topic, described[step.topic.Kafka]
		if now.err != nil { // if it is gone, CheckUnchanged finds that
			continue
		}
		faults = append(faults, step.faults("topic "+t.Kafka+" now", now.configs, 0, s.broker)...)
		if life, given := now.number(deleteRetention); given && life < t.DeleteRetention.Milliseconds() && (t.Role == plan.Changelog || t.Feeds != nil) {
			changed = Permanent{Err: fmt.Errorf("%w: the delete.retention.ms of %s", ErrReconfigured, t.Kafka)}
		}
	}
	return cmp.Or(errors.Join(faults...), changed)
}
