// Package simkafka is a model of Kafka for simulated processes: logs, transactions, one
// consumer group, and a network that loses and delays. It answers the requests that Weir
// sends as Apache Kafka does, and panics at any other.
package simkafka

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/sim/simhost"
)

// A Cluster is all the brokers. Only its world may use it.
type Cluster struct {
	Faults
	// EpochPerTransaction is transaction.version 2.
	EpochPerTransaction bool
	// DeleteRetention is how long compaction keeps a tombstone.
	DeleteRetention time.Duration
	// Release has the requests that it says it serves. It answers alike whatever they are.
	Release *kversion.Versions
	// Defaults overrides Kafka's default configs for topics.
	Defaults map[string]string
	// Policy, if set, says whether a topic may be created, as a managed service's does.
	Policy func(topic string, replicas int16, configs map[string]string) bool
	// Refuses, if set, says which records the brokers will not take.
	Refuses func(*plan.Out) bool
	// Doomed has the topics that it has been asked to delete, and has kept.
	Doomed []string
	// Violations has each time that a committed offset went back.
	Violations []string
	// StrayJoins counts first joins that arrived after their senders had given up. Each
	// takes its instance's ID, from whoever has it by then.
	StrayJoins int
	// StrayFences counts the same of InitProducerID, which fences whoever has the ID by then.
	StrayFences int

	world     *simhost.World
	topics    map[string]*topic
	names     []string // of the topics, in order of creation
	group     group
	offsets   offsets
	producers []*producerState // by producer ID
	inFlight  int
}

var newest = kversion.Stable()

// New returns an empty cluster with no faults.
func New(world *simhost.World) *Cluster {
	c := &Cluster{world: world, topics: map[string]*topic{}, DeleteRetention: 24 * time.Hour, offsets: offsets{committed: map[place]offset{}}}
	c.group, c.Release = group{world: world, state: empty}, newest
	return c
}

// Quiet reports whether no request is on its way.
func (c *Cluster) Quiet() bool { return c.inFlight == 0 }

func (c *Cluster) note(format string, args ...any) { c.world.Note("kafka", format, args...) }

// serve handles a request. Those that the group holds back are answered later.
func (c *Cluster) serve(request kmsg.Request, reply func(kmsg.Response)) {
	switch r := request.(type) {
	case *kmsg.JoinGroupRequest:
		c.group.join(r, func(response *kmsg.JoinGroupResponse) { reply(response) })
	case *kmsg.SyncGroupRequest:
		c.group.sync(r, func(response *kmsg.SyncGroupResponse) { reply(response) })
	default:
		reply(c.answer(request))
	}
}

func (c *Cluster) answer(request kmsg.Request) kmsg.Response {
	switch r := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return c.apiVersions()
	case *kmsg.FindCoordinatorRequest:
		return new(kmsg.FindCoordinatorResponse)
	case *kmsg.MetadataRequest:
		return c.metadata(r)
	case *kmsg.DescribeConfigsRequest:
		return c.describeConfigs(r)
	case *kmsg.IncrementalAlterConfigsRequest:
		return c.alterConfigs(r)
	case *kmsg.CreateTopicsRequest:
		return c.createTopics(r)
	case *kmsg.CreatePartitionsRequest:
		return c.createPartitions(r)
	case *kmsg.DeleteTopicsRequest: // as a broker with delete.topic.enable=false does
		c.Doomed = append(c.Doomed, r.TopicNames...)
		return &kmsg.DeleteTopicsResponse{Topics: []kmsg.DeleteTopicsResponseTopic{{ErrorCode: kerr.TopicDeletionDisabled.Code}}}
	case *kmsg.ListOffsetsRequest:
		return c.listOffsets(r)
	case *kmsg.DeleteRecordsRequest:
		return c.deleteRecords(r)
	case *kmsg.HeartbeatRequest:
		return c.group.heartbeat(r)
	case *kmsg.LeaveGroupRequest:
		return c.group.leave(r)
	case *kmsg.DescribeGroupsRequest:
		return c.group.describe()
	case *kmsg.OffsetCommitRequest:
		return c.commitOffsets(r)
	case *kmsg.OffsetFetchRequest:
		return c.fetchOffsets(r)
	case *kmsg.InitProducerIDRequest:
		return c.initProducer(r)
	case *kmsg.AddOffsetsToTxnRequest:
		return c.addOffsets(r)
	case *kmsg.TxnOffsetCommitRequest:
		return c.commitOffsetsInTransaction(r)
	case *kmsg.EndTxnRequest:
		return c.endTransaction(r)
	case *kmsg.ListTransactionsRequest:
		return c.listTransactions()
	case *kmsg.DescribeTransactionsRequest:
		return c.describeTransactions(r)
	}
	panic("the model has no " + kmsg.NameForKey(request.Key()))
}

func (c *Cluster) apiVersions() kmsg.Response {
	feature := kmsg.ApiVersionsResponseFinalizedFeature{Name: "transaction.version", MaxVersionLevel: 1}
	if c.EpochPerTransaction {
		feature.MaxVersionLevel = 2
	}
	response := &kmsg.ApiVersionsResponse{FinalizedFeatures: []kmsg.ApiVersionsResponseFinalizedFeature{feature}}
	for key := range int16(kmsg.MaxKey + 1) {
		if version, served := c.Release.LookupMaxKeyVersion(key); served {
			response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key, MaxVersion: version})
		}
	}
	return response
}

func code(err *kerr.Error) int16 {
	if err == nil {
		return 0
	}
	return err.Code
}
