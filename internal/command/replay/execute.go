package replay

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/commit"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

// Execute carries the plan out. From before it clears anything until it has
// finished, the manifest keeps the app from starting; every step can be repeated.
func (p *Plan) Execute(ctx context.Context) error {
	if err := p.retry(ctx, "end the app's open transactions", p.endTransactions); err != nil {
		return err
	}
	if p.KeepState {
		return p.retry(ctx, "move the group's offsets", p.commit)
	}
	topic, err := manifest.Open(ctx, p.client, p.graph.App)
	if err != nil {
		return err
	}
	was := p.stored
	if was == nil {
		was = manifest.Of(p.graph)
	}
	marked := *was
	marked.Replaying = true
	if err := topic.Write(ctx, &marked); err != nil {
		return err
	}
	if err := p.retry(ctx, "describe the group", p.checkStopped); err != nil {
		return errors.Join(err, topic.Write(ctx, was))
	}
	for _, step := range []struct {
		what string
		do   func(context.Context) error
	}{
		{"delete the group", p.deleteGroup},
		{"delete the internal topics", p.deleteTopics},
		{"create the internal topics", p.createTopics},
		{"set the dead letters aside", func(ctx context.Context) error { return deadletter.SetAside(ctx, p.client, p.settings, p.graph) }},
		{"move the group's offsets", p.commit},
		{"let the app start", func(ctx context.Context) error { return topic.Write(ctx, p.rewound(was.Replays+1)) }},
	} {
		p.settings.Log().Info("replaying", "step", step.what)
		if err := p.retry(ctx, step.what, step.do); err != nil {
			return fmt.Errorf("could not %s, and the app will not start until this replay is run again: %w", step.what, err)
		}
	}
	return nil
}

// endTransactions keeps a frozen instance from committing its offsets over ours.
func (p *Plan) endTransactions(ctx context.Context) error {
	commit.AbortOrphans(ctx, p.client, p.graph)
	_, err := group.Stable(ctx, p.client, p.graph, p.graph.Tasks())
	return err
}

func (p *Plan) deleteGroup(ctx context.Context) error {
	deleted, err := kadm.NewClient(p.client.Client).DeleteGroups(ctx, p.settings.AppID)
	if err == nil {
		err = deleted.Error()
	}
	if errors.Is(err, kerr.GroupIDNotFound) {
		return nil
	}
	return p.explain(ctx, err)
}

// explain makes a broker's refusal final, and says who is running if that is why.
func (p *Plan) explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, kerr.NonEmptyGroup), errors.Is(err, kerr.UnknownMemberID):
		return errors.Join(p.checkStopped(ctx), err)
	case errors.As(err, new(*kerr.Error)) && !kerr.IsRetriable(err):
		return kafka.Permanent{Err: err}
	}
	return err
}

// deleteTopics returns once a broker says that the topics are gone.
func (p *Plan) deleteTopics(ctx context.Context) error {
	for _, r := range p.Rebuilds {
		_, err := kadm.NewClient(p.client.Client).DeleteTopic(ctx, r.Topic)
		if err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return p.explain(ctx, fmt.Errorf("%s: %w", r.Topic, err))
		}
	}
	for _, r := range p.Rebuilds {
		left := &plan.Topic{Kafka: r.Topic}
		if err := kafka.Find(ctx, p.client, left); err != nil {
			return err
		}
		if kafka.Exists(left) {
			return fmt.Errorf("%s is still there", r.Topic)
		}
	}
	return nil
}

// createTopics does not believe a broker that has yet to hear of the deletion.
func (p *Plan) createTopics(ctx context.Context) error {
	if err := errors.Join(p.graph.Size(), kafka.EnsureInternal(ctx, p.client, p.graph)); err != nil {
		return err
	}
	for _, t := range p.graph.TopicsWhere(isInternal) {
		if p.deleted[t.ID] {
			return fmt.Errorf("a broker still has the old %s", t.Kafka)
		}
	}
	return nil
}

// commit gives the positions no metadata, and so no watermark.
func (p *Plan) commit(ctx context.Context) error {
	var starts kadm.Offsets
	for _, move := range p.Moves {
		starts.AddOffset(move.Topic, move.Partition, move.From, -1)
	}
	if len(starts) == 0 {
		return nil
	}
	committed, err := kadm.NewClient(p.client.Client).CommitOffsets(ctx, p.settings.AppID, starts)
	if err == nil {
		err = committed.Error()
	}
	return p.explain(ctx, err)
}

// rewound returns the manifest of an app that is new but for its starts.
func (p *Plan) rewound(replays int) *manifest.Manifest {
	m := manifest.Of(p.graph)
	m.Replays, m.Rewound = replays, true
	for _, move := range p.Moves {
		input := m.Inputs[move.Topic]
		input.Start = append(input.Start, move.From)
		m.Inputs[move.Topic] = input
	}
	return m
}
