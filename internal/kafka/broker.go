package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const upgradeBrokers = "upgrade the brokers to Apache Kafka 2.8 or later, with inter.broker.protocol.version at 2.8 or later"

// Without them, nothing tells a topic from one that was made again under its name.
var errNoTopicIDs = Permanent{Err: errors.New("the broker gives topics no IDs: " + upgradeBrokers)}

// A client falls back on an older version of a request in silence, and leaves out the fields
// that it lacks. So each request has here the first version with all that Weir relies on.
// Those that list and describe transactions are left out, as they only save time.
var oldestVersions = []struct {
	key     kmsg.Key
	version int16
}{
	{kmsg.Metadata, 10},       // topic IDs
	{kmsg.Produce, 3},         // transactions
	{kmsg.Fetch, 4},           // committed records only
	{kmsg.ListOffsets, 2},     // the last stable offset
	{kmsg.FindCoordinator, 1}, // of a transaction
	{kmsg.JoinGroup, 5},       // instance IDs, here and in the next five
	{kmsg.SyncGroup, 3},
	{kmsg.Heartbeat, 3},
	{kmsg.LeaveGroup, 3},
	{kmsg.DescribeGroups, 4},
	{kmsg.OffsetCommit, 7},
	{kmsg.OffsetFetch, 7},     // stable offsets
	{kmsg.TxnOffsetCommit, 3}, // fencing by the group's generation
	{kmsg.InitProducerID, 0},
	{kmsg.AddPartitionsToTxn, 0},
	{kmsg.AddOffsetsToTxn, 0},
	{kmsg.EndTxn, 0},
	{kmsg.DescribeConfigs, 1}, // where a value comes from
}

// A Broker is what differs between the clusters that Weir runs on.
type Broker struct {
	// CompactionMovesStart is set for franz-go's kfake, which the embedded broker is. On
	// Apache Kafka only retention and DeleteRecords move a log's start.
	CompactionMovesStart bool
	// capsInSync says that a min.insync.replicas above a topic's replicas means all of them,
	// as it does from Kafka 3.7. Before that it fails every write.
	capsInSync bool
}

// CheckBroker refuses a cluster that is too old for Weir.
func CheckBroker(ctx context.Context, cluster Cluster) (Broker, error) {
	return Retry(ctx, cluster, "check the broker's version", func() (Broker, error) {
		newest, err := newestVersions(ctx, cluster)
		if err != nil {
			return Broker{}, err
		}
		if err := checkVersions(newest); err != nil {
			return Broker{}, err
		}
		// A new broker on an old protocol has the requests, and no IDs. Nearly every
		// cluster has this topic, so that shows before the app has any of its own.
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: new("__consumer_offsets")}}
		response, err := request.RequestWith(ctx, cluster)
		if err != nil {
			return Broker{}, err
		}
		if len(response.Topics) == 1 && lacksID(response.Topics[0]) {
			return Broker{}, errNoTopicIDs
		}
		return Broker{CompactionMovesStart: response.ClusterID != nil && *response.ClusterID == "kfake", capsInSync: newest[kmsg.Produce] >= 10}, nil
	})
}

func lacksID(topic kmsg.MetadataResponseTopic) bool {
	return topic.ErrorCode == 0 && topic.TopicID == [16]byte{}
}

func newestVersions(ctx context.Context, cluster Cluster) (map[kmsg.Key]int16, error) {
	request := kmsg.NewPtrApiVersionsRequest()
	request.ClientSoftwareName, request.ClientSoftwareVersion = "weir", "1"
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, err
	}
	newest := map[kmsg.Key]int16{}
	for _, api := range response.ApiKeys {
		newest[kmsg.Key(api.ApiKey)] = api.MaxVersion
	}
	err = kerr.ErrorForCode(response.ErrorCode)
	if errors.Is(err, kerr.UnsupportedVersion) {
		err = fmt.Errorf("the broker is too old: %s: %w", upgradeBrokers, err)
	}
	return newest, err
}

func checkVersions(newest map[kmsg.Key]int16) error {
	var lacking []string
	for _, oldest := range oldestVersions {
		if version, served := newest[oldest.key]; !served || version < oldest.version {
			lacking = append(lacking, fmt.Sprintf("%s v%d", oldest.key.Name(), oldest.version))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return Permanent{Err: fmt.Errorf("the broker is too old, as it lacks %s: %s", strings.Join(lacking, ", "), upgradeBrokers)}
}
