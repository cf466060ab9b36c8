package move

import (
	"context"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// cutLogs show a review a cut in place of the app's own topics, and the cluster for the rest.
type cutLogs struct {
	manifest.Logs
	ctx       context.Context
	graph     *plan.Graph
	logs      map[string]*cut.Log
	positions map[string]map[int32]wire.Position
}

func (p *Plan) logsOf(ctx context.Context, c *cut.Cut) manifest.Logs {
	l := cutLogs{manifest.LogsOf(ctx, p.Cluster, p.Graph.App.ID), ctx, p.Graph, map[string]*cut.Log{}, c.Positions}
	if l.positions == nil {
		l.positions = map[string]map[int32]wire.Position{}
	}
	for name, log := range c.Queues {
		l.logs[name] = log
	}
	for store, log := range c.Stores {
		if c.Manifest != nil && c.Manifest.Stores[store] != nil {
			l.logs[plan.App{ID: c.App, Generation: c.Manifest.Generation}.TopicName(plan.Changelog, store)] = log
		}
	}
	return l
}

func (l cutLogs) isExternal(name string) bool {
	return slices.ContainsFunc(l.graph.Topics, func(t *plan.Topic) bool { return t.Kafka == name && !t.IsInternal() })
}

func (l cutLogs) Find(name string) (*plan.Topic, error) {
	switch log := l.logs[name]; {
	case log != nil:
		return &plan.Topic{Kafka: name, Partitions: log.Partitions()}, nil
	case l.isExternal(name):
		return l.Logs.Find(name)
	}
	return &plan.Topic{Kafka: name}, nil
}

func (l cutLogs) Bounds(t *plan.Topic) (starts, ends []int64, _ error) {
	if log := l.logs[t.Kafka]; log != nil {
		return make([]int64, len(log.Ends)), log.Ends, nil
	}
	return l.Logs.Bounds(t)
}

func (l cutLogs) StableEnds(t *plan.Topic) ([]int64, error) {
	if log := l.logs[t.Kafka]; log != nil {
		return log.Ends, nil
	}
	return l.Logs.StableEnds(t)
}

// Records gives all that a cut has of a partition, which is all that a review asks for.
func (l cutLogs) Records(t *plan.Topic, partition int32, from, to int64) iter.Seq2[*record.Raw, error] {
	if log := l.logs[t.Kafka]; log != nil {
		return log.Read(l.ctx, partition)
	}
	return l.Logs.Records(t, partition, from, to)
}

func (l cutLogs) Sample(t *plan.Topic, spans []kafka.Span, visit func(int32, *record.Raw) bool) error {
	log := l.logs[t.Kafka]
	if log == nil {
		return l.Logs.Sample(t, spans, visit)
	}
	for partition := range log.Partitions() {
		for raw, err := range log.Read(l.ctx, partition) {
			if err != nil || !visit(partition, raw) {
				return err
			}
		}
	}
	return nil
}

func (l cutLogs) Positions() (map[string]map[int32]wire.Position, error) { return l.positions, nil }

func (cutLogs) Members() ([]group.Described, error) { return nil, nil }
