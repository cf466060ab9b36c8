package kafka

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// noteLimits fills in what a topic asks of its records' keys and timestamps.
func noteLimits(t *plan.Topic, configs []kmsg.DescribeConfigsResponseResourceConfig) {
	values := map[string]string{}
	for _, c := range configs {
		if c.Value != nil {
			values[c.Name] = *c.Value
		}
	}
	limit := func(side string) int64 {
		for _, name := range []string{side, "difference"} { // the second is that of older brokers
			if n, err := strconv.ParseInt(values["message.timestamp."+name+".max.ms"], 10, 64); err == nil && n < math.MaxInt64 {
				return max(n, 1)
			}
		}
		return 0
	}
	t.Compacted, t.MaxAhead, t.MaxBehind = strings.Contains(values["cleanup.policy"], "compact"), 0, 0
	if values["message.timestamp.type"] != "LogAppendTime" {
		t.MaxAhead, t.MaxBehind = limit("after"), limit("before")
	}
}

// CheckLimits returns a permanent error if a topic takes other records than it did.
func CheckLimits(ctx context.Context, cluster Cluster, t *plan.Topic) error {
	now := &plan.Topic{Kafka: t.Kafka}
	if err := describe(ctx, cluster, now); err != nil {
		return err
	}
	if now.MaxRecordBytes != t.MaxRecordBytes || now.Compacted != t.Compacted || now.MaxAhead != t.MaxAhead || now.MaxBehind != t.MaxBehind {
		return Permanent{Err: fmt.Errorf("%w: %s", ErrAltered, t.Kafka)}
	}
	return nil
}
