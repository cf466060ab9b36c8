package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// What can befall a topic while an app is using it.
var (
	ErrDeleted = errors.New("was deleted while the app was running")
	ErrAltered = errors.New("a topic has other partitions or configs than it had")
)

// A broker that has just started, or has yet to hear of a new topic, may deny that it
// exists. So a deletion is believed only when it has been said this often.
const (
	deletionReports = 3
	reportInterval  = 500 * time.Millisecond
)

// CheckUnchanged returns a permanent error if the topics are not as they were found.
func CheckUnchanged(ctx context.Context, cluster Cluster, topics []*plan.Topic) error {
	for reports := 1; ; reports++ {
		err := compareTopics(ctx, cluster, topics)
		if !errors.Is(err, ErrDeleted) || reports == deletionReports {
			return err
		}
		if err := cluster.Sleep(ctx, reportInterval); err != nil {
			return err
		}
	}
}

func compareTopics(ctx context.Context, cluster Cluster, topics []*plan.Topic) (grew error) {
	var names []string
	byName := map[string]*plan.Topic{}
	for _, t := range topics {
		names, byName[t.Kafka] = append(names, t.Kafka), t
	}
	answers, err := Metadata(ctx, cluster, names...)
	if err != nil {
		return err
	}
	for _, found := range answers {
		if found.Topic == nil || byName[*found.Topic] == nil {
			continue
		}
		switch t := byName[*found.Topic]; {
		case found.ErrorCode == kerr.UnknownTopicOrPartition.Code, found.ErrorCode == 0 && found.TopicID != t.ID:
			return Permanent{Err: fmt.Errorf("the topic %s %w: start the app again to learn whether it can go on, "+
				"and run `replay` to have what the topic held written anew", t.Kafka, ErrDeleted)}
		case !t.IsInternal() && len(found.Partitions) > int(t.Partitions):
			grew = altered(t)
		}
	}
	return grew
}

// Delete deletes topics, if they exist.
func Delete(ctx context.Context, cluster kmsg.Requestor, names []string) error {
	if len(names) == 0 {
		return nil
	}
	request := kmsg.NewPtrDeleteTopicsRequest()
	request.TopicNames, request.TimeoutMillis = names, 15_000
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
	}
	return nil
}
