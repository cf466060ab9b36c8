package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// What a cluster will create is found by dry runs, as nothing else tells. Metadata lists
// only the brokers that are up, so counting them would leave a topic short for good after a
// restart of one. And a managed service has rules of its own, which it states only in the
// prose of a rejection.
//
// So a topic is asked for with all that Weir would like. If that is rejected, it is asked for
// with less until it is accepted, and what was left out is offered again one config at a time.
// What the user has set is in every request.

const (
	// With these, a topic survives the loss of a broker, and can still be written.
	safeReplicas = 3
	safeInSync   = 2

	brokersDefault = -1
)

// An order is a topic as it is asked for, or as the broker says that it would be.
type order struct {
	replicas int16
	configs  configs
}

func (o order) with(name, value string) order {
	o.configs = merged(o.configs, configs{name: value})
	return o
}

// merged lets each override those before it.
func merged(all ...configs) configs {
	result := configs{}
	for _, c := range all {
		maps.Copy(result, c)
	}
	return result
}

// A negotiator finds the orders that a cluster accepts for an app's topics.
type negotiator struct {
	cluster Cluster
	app     plan.App
	// usual is what a topic gets by default. It stays empty if that is rejected.
	usual order
	// tooMany has the replication factors for which the cluster lacks brokers.
	tooMany []int16
}

// A deal is an order that was accepted, with the topic that it gives.
type deal struct {
	asked, granted order
	// forgone has the wishes that were dropped or lowered.
	forgone []string
}

// rejected reports whether another order might be accepted.
func rejected(err error) bool {
	return slices.ContainsFunc([]error{kerr.InvalidReplicationFactor, kerr.InvalidConfig, kerr.PolicyViolation, kerr.InvalidRequest}, func(e error) bool { return errors.Is(err, e) })
}

func (g *negotiator) negotiate(ctx context.Context, n Need) (deal, error) {
	if g.usual.replicas == 0 {
		var err error
		g.usual, err = g.try(ctx, n.topic, order{cmp.Or(g.app.Replicas, brokersDefault), g.app.TopicConfigs})
		if err != nil && !rejected(err) {
			return deal{}, err
		}
	}
	var rejections []error
	for _, replicas := range g.replicaChoices() {
		d, err := g.withReplicas(ctx, n, replicas)
		if !rejected(err) {
			return d, err
		}
		if errors.Is(err, kerr.InvalidReplicationFactor) && replicas != brokersDefault && g.app.Replicas == 0 {
			g.tooMany = append(g.tooMany, replicas)
		}
		rejections = append(rejections, err)
	}
	// A rule that has nothing to do with replicas says more than a lack of brokers.
	telling := max(0, slices.IndexFunc(rejections, func(err error) bool { return !errors.Is(err, kerr.InvalidReplicationFactor) }))
	return deal{}, refuse("give the --replication-factor, --topic-config or --partitions that the cluster asks for, or create it yourself: %w", rejections[telling])
}

// replicaChoices has three, or as many as the cluster has brokers for, and never fewer than
// the broker's default. That comes last: a cluster with a policy has had its defaults chosen.
func (g *negotiator) replicaChoices() (choices []int16) {
	if g.app.Replicas > 0 {
		return []int16{g.app.Replicas}
	}
	fewest := max(g.usual.replicas, 2)
	for replicas := max(fewest, safeReplicas); replicas >= fewest; replicas-- {
		if !slices.Contains(g.tooMany, replicas) {
			choices = append(choices, replicas)
		}
	}
	return append(choices, brokersDefault)
}

// inSync returns the min.insync.replicas to ask for, if the broker's default will not do.
func (g *negotiator) inSync(replicas int16) configs {
	if replicas == brokersDefault {
		replicas = g.usual.replicas
	}
	switch usual, _ := g.usual.configs.number(minInSync); {
	case replicas > 0 && usual > int64(replicas):
		return configs{minInSync: strconv.Itoa(min(int(replicas), safeInSync))}
	case replicas >= safeReplicas && usual < safeInSync:
		return configs{minInSync: strconv.Itoa(safeInSync)}
	}
	return nil
}

func (g *negotiator) withReplicas(ctx context.Context, n Need, replicas int16) (d deal, err error) {
	musts, wishes := n.creationConfigs()
	inSync := g.inSync(replicas) // a service may insist on it, or forbid it
	all := merged(wishes, inSync, musts, g.app.TopicConfigs)
	for _, base := range []configs{all, merged(musts, inSync), musts, inSync, nil} {
		asked := order{replicas, merged(base, g.app.TopicConfigs)}
		if err != nil && maps.Equal(asked.configs, d.asked.configs) {
			continue
		}
		d.asked = asked
		if d.granted, err = g.try(ctx, n.topic, asked); !rejected(err) || errors.Is(err, kerr.InvalidReplicationFactor) {
			break
		}
	}
	if err != nil {
		return d, err
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if _, asked := d.asked.configs[name]; asked {
			continue
		}
		switch err := g.offer(ctx, n.topic, &d, name, all[name]); {
		case err == nil:
		case !rejected(err):
			return d, err
		case d.granted.configs[name] == all[name]: // it is the default
		case musts[name] != "":
			return d, fmt.Errorf("it needs %s=%s: %w", name, musts[name], err)
		default:
			d.forgone = append(d.forgone, name+"="+all[name])
		}
	}
	if wished := all.recordLimit(); all[maxMessageBytes] != d.asked.configs[maxMessageBytes] {
		err = g.raiseLimit(ctx, n.topic, &d, wished)
	}
	return d, err
}

// offer adds a config to a deal, if the cluster accepts it.
func (g *negotiator) offer(ctx context.Context, t *plan.Topic, d *deal, name, value string) error {
	asked := d.asked.with(name, value)
	granted, err := g.try(ctx, t, asked)
	if err == nil {
		d.asked, d.granted = asked, granted
	}
	return err
}

// raiseLimit finds a cap on the size of records, between the default and one that was rejected.
func (g *negotiator) raiseLimit(ctx context.Context, t *plan.Topic, d *deal, tooLarge int) error {
	for fits := d.granted.configs.recordLimit(); tooLarge-fits > 1; {
		size := (fits + tooLarge) / 2
		switch err := g.offer(ctx, t, d, maxMessageBytes, strconv.Itoa(size)); {
		case err == nil:
			fits = size
		case rejected(err):
			tooLarge = size
		default:
			return err
		}
	}
	return nil
}

func (g *negotiator) try(ctx context.Context, t *plan.Topic, o order) (granted order, err error) {
	return requestTopic(ctx, g.cluster, t, o, true)
}

func requestTopic(ctx context.Context, cluster Cluster, t *plan.Topic, o order, dryRun bool) (granted order, err error) {
	// A graph that is refused may not have been sized.
	topic := kmsg.CreateTopicsRequestTopic{Topic: t.Kafka, NumPartitions: max(t.Partitions, 1), ReplicationFactor: o.replicas}
	for _, name := range slices.Sorted(maps.Keys(o.configs)) {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: new(o.configs[name])})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics, request.TimeoutMillis, request.ValidateOnly = []kmsg.CreateTopicsRequestTopic{topic}, 15_000, dryRun
	response, err := request.RequestWith(ctx, cluster)
	if err != nil {
		return granted, err
	}
	if len(response.Topics) != 1 {
		return granted, errNoAnswer
	}
	answer := response.Topics[0]
	if err := answerError(answer.ErrorCode, answer.ErrorMessage); err != nil {
		return granted, err
	}
	granted = order{max(answer.ReplicationFactor, o.replicas), merged(o.configs)}
	for _, c := range answer.Configs {
		if c.Value != nil {
			granted.configs[c.Name] = *c.Value
		}
	}
	return granted, nil
}
