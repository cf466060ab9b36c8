package kafka

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// Weir lets no only copy expire, and compacts no topic that others write or read: a null
// key would be refused there, and a replay of a join needs a table's old versions.

var retentionLimits = []string{retentionMillis, retentionBytes}

const unlimited = "-1"

// holdsOnlyCopies reports whether a record of the topic matters however old it is: a row,
// the last result of a key that has gone quiet, or a record that is yet to be dealt with.
func holdsOnlyCopies(g *plan.Graph, t *plan.Topic) bool {
	return t == g.DeadLetters || t == g.Late || t.Feeds != nil || t.Reader != nil && t.Reader.FeedsTable || carriesState(t, map[*plan.Node]bool{})
}

// carriesState reports whether a store is upstream of a topic. Any processor with one may
// emit running results.
func carriesState(t *plan.Topic, seen map[*plan.Node]bool) bool {
	var stateful func(*plan.Node) bool
	stateful = func(n *plan.Node) bool {
		if seen[n] {
			return false
		}
		seen[n] = true
		return len(n.Stores) > 0 || slices.ContainsFunc(n.Parents, stateful) || n.Kind == plan.Source && carriesState(n.Topic, seen)
	}
	return slices.ContainsFunc(t.Writers, stateful)
}

// expiresByDefault reports whether the broker's default retention applies to a topic. A limit
// that is set on the topic is somebody's choice, and stays.
func expiresByDefault(d description) bool {
	return len(d.limits()) > 0 && !slices.ContainsFunc(retentionLimits, func(name string) bool { return slices.Contains(d.own, name) })
}

// setConfigs gives some of a topic's configs one value.
func setConfigs(ctx context.Context, cluster Cluster, topic, value string, dryRun bool, names ...string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	for _, name := range names {
		resource.Configs = append(resource.Configs, kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: name, Op: kmsg.IncrementalAlterConfigOpSet, Value: &value})
	}
	request := kmsg.NewPtrIncrementalAlterConfigsRequest()
	request.Resources, request.ValidateOnly = []kmsg.IncrementalAlterConfigsRequestResource{resource}, dryRun
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	if len(response.Resources) != 1 {
		return errNoAnswer
	}
	return answerError(response.Resources[0].ErrorCode, response.Resources[0].ErrorMessage)
}

// CleanWithin has the brokers compact each record of a changelog once it is that old. A
// repartition's segments, which are deleted only whole, are kept as short.
func CleanWithin(ctx context.Context, cluster Cluster, topics []*plan.Topic, age time.Duration) error {
	var names []string
	for _, t := range topics {
		names = append(names, t.Kafka)
	}
	described, err := describeAll(ctx, cluster, names)
	if err != nil {
		return err
	}
	millis := strconv.FormatInt(age.Milliseconds(), 10)
	for _, t := range topics {
		config := compactionLag
		if t.Role == plan.Repartition {
			config = segmentMillis
		}
		if limit, given := described[t.Kafka].number(config); given && limit <= age.Milliseconds() {
			continue
		}
		lowered := []string{config}
		if delay, _ := described[t.Kafka].number(compactionDelay); config == compactionLag && delay > age.Milliseconds() {
			lowered = append(lowered, compactionDelay) // a savepoint has set it, and it may not be the higher
		}
		err := setConfigs(ctx, cluster, t.Kafka, millis, false, lowered...)
		if Refused(err) || rejected(err) {
			return refuse("an erased key's old values would stay in %s for longer than --erase-within: "+
				"set %s on it to %s or less, or allow AlterConfigs on it: %w", t.Kafka, config, millis, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// CompactionDelay returns for how long a record of a changelog is safe from taking another's place.
func CompactionDelay(ctx context.Context, cluster Cluster, t *plan.Topic) (time.Duration, error) {
	described, err := describeAll(ctx, cluster, []string{t.Kafka})
	delay, _ := described[t.Kafka].number(compactionDelay)
	return time.Duration(min(delay, 1<<42)) * time.Millisecond, cmp.Or(err, described[t.Kafka].err)
}

// DelayCompaction raises that, as far as an erasure's limit lets it.
func DelayCompaction(ctx context.Context, cluster Cluster, topics []*plan.Topic, delay time.Duration) error {
	for _, t := range topics {
		described, err := describeAll(ctx, cluster, []string{t.Kafka})
		if err != nil {
			return err
		}
		wanted := delay.Milliseconds()
		if limit, given := described[t.Kafka].number(compactionLag); given {
			wanted = min(wanted, limit)
		}
		if has, _ := described[t.Kafka].number(compactionDelay); has < wanted {
			err = setConfigs(ctx, cluster, t.Kafka, strconv.FormatInt(wanted, 10), false, compactionDelay)
		}
		if Refused(err) || rejected(err) {
			return refuse("compaction could take values from %s before they are saved: set %s on it to %d or more, or allow AlterConfigs on it, or stop the app: %w",
				t.Kafka, compactionDelay, wanted, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func liftRetention(ctx context.Context, cluster Cluster, topic string, dryRun bool) error {
	err := setConfigs(ctx, cluster, topic, unlimited, dryRun, retentionLimits...)
	if Refused(err) || rejected(err) {
		return refuse("topic %s has the broker's default retention, which would delete the only copy of its records: "+
			"set retention.ms and retention.bytes on it, to -1 or to a limit that you choose, or allow the app AlterConfigs on it: %w", topic, err)
	}
	return err
}
