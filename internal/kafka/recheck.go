package kafka

import (
	"cmp"
	"context"
	"errors"

	"github.com/weirstream/weir/internal/plan"
)

// Recheck returns a permanent error if the topics have been given faults since they were set
// up, or ErrAltered if one takes other records than it did, or forgets deletions sooner.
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
		life, given := now.number(deleteRetention)
		forgetful := given && life < t.DeleteRetention.Milliseconds() && (t.Role == plan.Changelog || t.HoldsRows())
		if forgetful || now.onRecords() != t.Limits {
			changed = altered(t)
		}
	}
	return cmp.Or(errors.Join(faults...), changed)
}
