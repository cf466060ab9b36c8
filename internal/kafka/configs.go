package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The topic configs that Weir sets or checks.
const (
	cleanupPolicy   = "cleanup.policy"
	retentionMillis = "retention.ms"
	retentionBytes  = "retention.bytes"
	deleteRetention = "delete.retention.ms"
	segmentMillis   = "segment.ms"
	compactionLag   = "max.compaction.lag.ms"
	compactionDelay = "min.compaction.lag.ms"
	segmentBytes    = "segment.bytes"
	maxMessageBytes = "max.message.bytes"
	minInSync       = "min.insync.replicas"
	timestampType   = "message.timestamp.type"
)

// configs are a topic's, by name. One that a broker does not give is no fault.
type configs map[string]string

func (c configs) number(name string) (n int64, given bool) {
	n, err := strconv.ParseInt(c[name], 10, 64)
	return n, err == nil
}

func (c configs) cleansBy(policy string) bool { return strings.Contains(c[cleanupPolicy], policy) }

// limits returns the retention that is in force, as "name=value". Some services write no
// limit as the largest number.
func (c configs) limits() (limits []string) {
	for _, name := range retentionLimits {
		if n, given := c.number(name); given && n >= 0 && n < 1<<60 && c.cleansBy("delete") {
			limits = append(limits, name+"="+c[name])
		}
	}
	return limits
}

func (c configs) recordLimit() int {
	if n, given := c.number(maxMessageBytes); given {
		return int(min(n, 64<<20))
	}
	return defaultMaxRecordBytes
}

// A description is a broker's answer about one topic's configs.
type description struct {
	configs
	own []string // the names that are set on the topic, and are no defaults
	err error
}

// describeAll asks about any number of topics in one request.
func describeAll(ctx context.Context, cluster Cluster, topics []string) (map[string]description, error) {
	if len(topics) == 0 {
		return nil, nil
	}
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, topic := range topics {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{
			ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
			ConfigNames: []string{
				cleanupPolicy, retentionMillis, retentionBytes, deleteRetention, compactionLag, compactionDelay, segmentMillis, maxMessageBytes, minInSync,
				timestampType, timestampAfter, timestampBefore, timestampDifference,
			},
		})
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, err
	}
	described := map[string]description{}
	for _, resource := range response.Resources {
		d := description{configs: configs{}, err: kerr.ErrorForCode(resource.ErrorCode)}
		for _, c := range resource.Configs {
			if c.Value != nil {
				d.configs[c.Name] = *c.Value
			}
			if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
				d.own = append(d.own, c.Name)
			}
		}
		described[resource.ResourceName] = d
	}
	if slices.ContainsFunc(topics, func(topic string) bool { return described[topic].configs == nil }) {
		return nil, errors.New("the broker leaves out a topic's configuration")
	}
	return described, nil
}

// answerError returns the error of a code, with what the broker says about it.
func answerError(code int16, message *string) error {
	err := kerr.ErrorForCode(code)
	if err != nil && message != nil {
		return fmt.Errorf("%w %s", err, *message)
	}
	return err
}

var errNoAnswer = errors.New("the broker does not answer for the topic")
