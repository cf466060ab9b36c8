package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// A Setup is all the changes that some topics need, each of which the cluster has accepted
// in a dry run.
type Setup struct {
	cluster Cluster
	broker  Broker
	steps   []step
}

// A step is what is to be done to one topic.
type step struct {
	Need
	create     *deal
	grow, lift bool
}

var errMissing = Permanent{Err: errors.New("it does not exist: create it, or correct --topics")}

// Prepare checks the broker and some topics, and changes nothing. A refusal has every fault
// that it found. A topic that is missing must have the partitions that it is to get.
func Prepare(ctx context.Context, cluster Cluster, app plan.App, needs ...Need) (*Setup, error) {
	broker, err := CheckBroker(ctx, cluster)
	if err != nil {
		return nil, err
	}
	return Retry(ctx, cluster, "check the topics", func() (*Setup, error) {
		s := &Setup{cluster: cluster, broker: broker}
		return s, s.prepare(ctx, &negotiator{cluster: cluster, app: app}, needs)
	})
}

// Ensure creates the topics that are missing, and fills in the facts about all, unless one
// has a fault.
func Ensure(ctx context.Context, cluster Cluster, app plan.App, needs ...Need) error {
	s, err := Prepare(ctx, cluster, app, needs...)
	if err != nil {
		return err
	}
	return s.Apply(ctx)
}

func (s *Setup) prepare(ctx context.Context, negotiator *negotiator, needs []Need) error {
	found, described, err := look(ctx, s.cluster, needs)
	if err != nil {
		return err
	}
	var faults []error
	for _, n := range needs {
		var (
			step     = step{Need: n}
			name     = n.topic.Kafka
			problems []error
		)
		switch err := errors.Join(kerr.ErrorForCode(found[name].ErrorCode), described[name].err); {
		case lacksID(found[name]):
			return errNoTopicIDs
		case found[name].ErrorCode == kerr.UnknownTopicOrPartition.Code:
			problems = s.planCreation(ctx, negotiator, &step)
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			problems = []error{fmt.Errorf("topic %s: allow the app Describe and DescribeConfigs on it: %w", name, err)}
		case err != nil:
			problems = []error{fmt.Errorf("topic %s: %w", name, err)}
		default:
			problems = s.planUse(ctx, &step, found[name], described[name])
		}
		for _, problem := range problems {
			if problem != nil && !Refused(problem) {
				return problem
			}
		}
		faults, s.steps = append(faults, problems...), append(s.steps, step)
	}
	return errors.Join(faults...)
}

// look returns the metadata of some topics, and the configs of those that exist.
func look(ctx context.Context, cluster Cluster, needs []Need) (map[string]kmsg.MetadataResponseTopic, map[string]description, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.IncludeTopicAuthorizedOperations = []kmsg.MetadataRequestTopic{}, true
	for _, n := range needs {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(n.topic.Kafka)})
	}
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return nil, nil, err
	}
	var existing []string
	found := map[string]kmsg.MetadataResponseTopic{}
	for _, topic := range response.Topics {
		if topic.Topic == nil {
			continue
		}
		found[*topic.Topic] = topic
		if topic.ErrorCode == 0 {
			existing = append(existing, *topic.Topic)
		}
	}
	if slices.ContainsFunc(needs, func(n Need) bool { return found[n.topic.Kafka].Topic == nil }) {
		return nil, nil, errors.New("the broker's metadata leaves out a topic")
	}
	described, err := describeAll(ctx, cluster, existing)
	return found, described, err
}

func (s *Setup) planCreation(ctx context.Context, negotiator *negotiator, step *step) []error {
	t := step.topic
	if t.UsersOwn && t.IsInput() {
		return []error{fmt.Errorf("topic %s: %w", t.Kafka, errMissing)}
	}
	d, err := negotiator.negotiate(ctx, step.Need)
	if errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, kerr.ClusterAuthorizationFailed) {
		err = fmt.Errorf("allow the app Create on it, or create it yourself: %w", err)
	}
	if err != nil { // if another has just made it, the next try will find it
		return []error{fmt.Errorf("topic %s cannot be created: %w", t.Kafka, err)}
	}
	step.create, t.MaxRecordBytes = &d, d.granted.configs.recordLimit()
	subject := "topic " + t.Kafka + ", as the broker's defaults and --topic-config would make it,"
	return step.faults(subject, d.granted.configs, int(d.granted.replicas), s.broker)
}

func (s *Setup) planUse(ctx context.Context, step *step, found kmsg.MetadataResponseTopic, described description) []error {
	t, replicas := step.topic, 0
	for i, partition := range found.Partitions {
		if i == 0 || len(partition.Replicas) < replicas {
			replicas = len(partition.Replicas)
		}
	}
	t.MaxRecordBytes = described.recordLimit()
	faults := append(step.faults("topic "+t.Kafka, described.configs, replicas, s.broker), step.denials(found)...)
	step.grow = t.IsInternal() && len(found.Partitions) < int(t.Partitions)
	if step.grow {
		faults = append(faults, addPartitions(ctx, s.cluster, t.Kafka, t.Partitions, true))
	}
	step.lift = (step.keeps == onlyCopies || step.keeps == letters) && !t.UsersOwn && expiresByDefault(described)
	if step.lift {
		faults = append(faults, liftRetention(ctx, s.cluster, t.Kafka, true))
	}
	return faults
}

// Creates reports whether a topic is missing.
func (s *Setup) Creates() bool {
	return slices.ContainsFunc(s.steps, func(step step) bool { return step.create != nil })
}

// Apply makes the changes, and fills in the facts about the topics.
func (s *Setup) Apply(ctx context.Context) error {
	for _, step := range s.steps {
		t, needed := step.topic, step.topic.Partitions
		reports := 0
		err := Persist(ctx, s.cluster, "set up the topic "+t.Kafka, func() error {
			err := s.apply(ctx, step, needed)
			if step.create != nil || !errors.Is(err, kerr.UnknownTopicOrPartition) {
				return err
			}
			if reports++; reports == deletionReports {
				return refuse("the topic %s was deleted just after it was checked: run this again", t.Kafka)
			}
			return cmp.Or(s.cluster.Sleep(ctx, reportInterval), err)
		})
		if err != nil {
			return err
		}
		if t.Role == plan.Repartition { // any more are not used
			t.Partitions = min(t.Partitions, needed)
		}
		if step.create != nil && len(step.create.forgone) > 0 {
			s.cluster.Log().Info("the cluster does not allow a topic all that Weir asked for", "topic", t.Kafka, "configs", step.create.forgone)
		}
	}
	return nil
}

func (s *Setup) apply(ctx context.Context, step step, partitions int32) (err error) {
	t := step.topic
	if step.grow {
		err = addPartitions(ctx, s.cluster, t.Kafka, partitions, false)
	}
	if step.lift {
		s.cluster.Log().Info("lifting the broker's default retention from a topic whose records must not expire", "topic", t.Kafka)
		err = liftRetention(ctx, s.cluster, t.Kafka, false)
	}
	if err != nil {
		return err
	}
	if step.create != nil {
		_, err = requestTopic(ctx, s.cluster, t, step.create.asked, false)
	}
	if err == nil || errors.Is(err, kerr.TopicAlreadyExists) {
		err = describe(ctx, s.cluster, t)
	}
	switch {
	case errors.Is(err, kerr.InvalidRequest):
		return refuse("topic %s: %w", t.Kafka, err)
	case err != nil:
		return fmt.Errorf("topic %s: %w", t.Kafka, err)
	case step.grow && t.Partitions < partitions:
		return errors.New("the broker does not show the new partitions yet")
	}
	return nil
}

// addPartitions gives a topic partitions for the tasks that its stage has gained.
func addPartitions(ctx context.Context, cluster Cluster, topic string, partitions int32, dryRun bool) error {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics, request.TimeoutMillis, request.ValidateOnly = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: partitions}}, 15_000, dryRun
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return err
	}
	for _, answer := range response.Topics {
		if err := answerError(answer.ErrorCode, answer.ErrorMessage); err != nil && !errors.Is(err, kerr.InvalidPartitions) { // it has them
			return fmt.Errorf("%s needs %d partitions, as an input has that many: add them, or allow the app Alter on the topic: %w", topic, partitions, err)
		}
	}
	return nil
}
