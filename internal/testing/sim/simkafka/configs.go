package simkafka

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The cluster has three brokers, and its default is three replicas.
const brokers = 3

// Configure sets a config on a topic. Only cleanup.policy and min.compaction.lag.ms change what the model does.
func (c *Cluster) Configure(topic, name, value string) { c.topics[topic].configs[name] = value }

// Config returns what is set on a topic, or "".
func (c *Cluster) Config(topic, name string) string { return c.topics[topic].configs[name] }

func (c *Cluster) inForce(own map[string]string) map[string]string {
	configs := map[string]string{
		"cleanup.policy": "delete", "retention.ms": "604800000", "retention.bytes": "-1", "max.message.bytes": "1048588",
		"min.insync.replicas": "1", "message.timestamp.type": "CreateTime", "delete.retention.ms": strconv.FormatInt(c.DeleteRetention.Milliseconds(), 10),
	}
	maps.Copy(configs, c.Defaults)
	maps.Copy(configs, own)
	return configs
}

func (c *Cluster) describeConfigs(r *kmsg.DescribeConfigsRequest) kmsg.Response {
	response := new(kmsg.DescribeConfigsResponse)
	for _, asked := range r.Resources {
		answer := kmsg.DescribeConfigsResponseResource{ResourceName: asked.ResourceName, ErrorCode: kerr.UnknownTopicOrPartition.Code}
		if t := c.topics[asked.ResourceName]; t != nil {
			answer.ErrorCode = 0
			configs := c.inForce(t.configs)
			for _, name := range slices.Sorted(maps.Keys(configs)) {
				config := kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: new(configs[name]), Source: kmsg.ConfigSourceDefaultConfig}
				if t.configs[name] != "" {
					config.Source = kmsg.ConfigSourceDynamicTopicConfig
				}
				answer.Configs = append(answer.Configs, config)
			}
		}
		response.Resources = append(response.Resources, answer)
	}
	return response
}

func (c *Cluster) alterConfigs(r *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	response := new(kmsg.IncrementalAlterConfigsResponse)
	for _, resource := range r.Resources {
		for _, config := range resource.Configs {
			if !r.ValidateOnly {
				c.Configure(resource.ResourceName, config.Name, *config.Value)
			}
		}
		response.Resources = append(response.Resources, kmsg.IncrementalAlterConfigsResponseResource{ResourceName: resource.ResourceName})
	}
	return response
}

func (c *Cluster) createTopics(r *kmsg.CreateTopicsRequest) kmsg.Response {
	response := new(kmsg.CreateTopicsResponse)
	for _, t := range r.Topics {
		response.Topics = append(response.Topics, c.createTopic(t, r.ValidateOnly))
	}
	return response
}

func (c *Cluster) createTopic(t kmsg.CreateTopicsRequestTopic, dryRun bool) kmsg.CreateTopicsResponseTopic {
	answer, own := kmsg.CreateTopicsResponseTopic{Topic: t.Topic}, map[string]string{}
	for _, config := range t.Configs {
		own[config.Name] = *config.Value
	}
	switch {
	case c.topics[t.Topic] != nil:
		answer.ErrorCode = kerr.TopicAlreadyExists.Code
	case t.ReplicationFactor > brokers:
		answer.ErrorCode = kerr.InvalidReplicationFactor.Code
	case c.Policy != nil && !c.Policy(t.Topic, t.ReplicationFactor, own):
		answer.ErrorCode = kerr.PolicyViolation.Code
	}
	if answer.ErrorCode != 0 {
		return answer
	}
	answer.ReplicationFactor = cmp.Or(max(t.ReplicationFactor, 0), brokers)
	configs := c.inForce(own)
	for _, name := range slices.Sorted(maps.Keys(configs)) {
		answer.Configs = append(answer.Configs, kmsg.CreateTopicsResponseTopicConfig{Name: name, Value: new(configs[name])})
	}
	if !dryRun {
		c.Create(t.Topic, t.NumPartitions, false)
		c.topics[t.Topic].configs = own
	}
	return answer
}
