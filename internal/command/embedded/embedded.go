// Package embedded runs a Kafka broker in this process, in memory and on
// loopback, for this user alone. It is franz-go's kfake: good for trying an app, and
// no evidence of what the app does on a real cluster.
package embedded

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/host/loopback"
)

// A Broker is a running broker.
type Broker struct{ cluster *kfake.Cluster }

// Options configure a broker. The zero value takes a free port and keeps every
// record.
type Options struct {
	Port int
	// Retention, if set, is how long records are kept, and how often compacted
	// topics are compacted. It bounds the memory of an endless run.
	Retention time.Duration
}

// Start starts a broker.
func Start(options Options) (*Broker, error) {
	configs := map[string]string{}
	if options.Retention > 0 {
		ms := strconv.FormatInt(options.Retention.Milliseconds(), 10)
		configs["log.retention.ms"], configs["log.cleaner.backoff.ms"] = ms, ms
	}
	cluster, err := kfake.NewCluster(kfake.Ports(options.Port), kfake.ListenFn(loopback.Listen),
		kfake.GroupMinSessionTimeout(time.Second), kfake.BrokerConfigs(configs))
	if err != nil {
		return nil, fmt.Errorf("starting the embedded broker: %w", err)
	}
	if options.Retention > 0 {
		cluster.ControlKey(kmsg.CreateTopics.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
			limitRetention(request.(*kmsg.CreateTopicsRequest), configs["log.retention.ms"])
			return nil, nil, false
		})
	}
	return &Broker{cluster}, nil
}

var internalName = regexp.MustCompile(`-(repartition|changelog|resend-\d+)(-g\d+)?$`)

// limitRetention overrides the limitless retention that Weir asks for. Repartitions and
// changelogs are bounded in other ways.
func limitRetention(request *kmsg.CreateTopicsRequest, ms string) {
	for _, topic := range request.Topics {
		internal := internalName.MatchString(topic.Topic)
		for i, config := range topic.Configs {
			if config.Name == "retention.ms" && !internal {
				topic.Configs[i].Value = &ms
			}
		}
	}
}

// Addr returns the broker's host:port.
func (b *Broker) Addr() string { return b.cluster.ListenAddrs()[0] }

// Close stops the broker. Its records are lost.
func (b *Broker) Close() { b.cluster.Close() }
