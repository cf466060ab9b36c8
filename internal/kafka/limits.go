package kafka

import (
	"context"
	"fmt"
	"math"

	"github.com/weirstream/weir/internal/plan"
)

const (
	timestampAfter  = "message.timestamp.after.max.ms"
	timestampBefore = "message.timestamp.before.max.ms"
	// timestampDifference stands for both, on older brokers.
	timestampDifference = "message.timestamp.difference.max.ms"
)

// onRecords returns what a topic asks of the records that are written to it.
func (c configs) onRecords() plan.Limits {
	timeLimit := func(side string) int64 {
		for _, name := range []string{side, timestampDifference} {
			if n, given := c.number(name); given && n < math.MaxInt64 && c[timestampType] != "LogAppendTime" {
				return max(n, 1)
			}
		}
		return 0
	}
	return plan.Limits{MaxRecordBytes: c.recordLimit(), Compacted: c.cleansBy("compact"), MaxAhead: timeLimit(timestampAfter), MaxBehind: timeLimit(timestampBefore)}
}

// CheckLimits returns a permanent error if a topic takes other records than it did.
func CheckLimits(ctx context.Context, cluster Cluster, t *plan.Topic) error {
	now := &plan.Topic{Kafka: t.Kafka}
	if err := describe(ctx, cluster, now); err != nil || now.Limits == t.Limits {
		return err
	}
	return altered(t)
}

func altered(t *plan.Topic) error { return Permanent{Err: fmt.Errorf("%w: %s", ErrAltered, t.Kafka)} }
