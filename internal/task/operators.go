package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

// operators are a stage's nodes as they run in one task. Every rollback makes them anew.
type operators struct {
	stage  *plan.Stage
	byNode map[*plan.Node]*Op // the latest, open or not
	eager  []*Op
	open   []*Op // parents first; nil while opening must be tried again
}

// renew returns operators that have yet to be opened.
func (o *operators) renew(t *Task) []*Op {
	former := o.byNode
	o.open, o.eager, o.byNode = nil, nil, map[*plan.Node]*Op{}
	for _, node := range o.stage.Nodes {
		op := &Op{task: t, node: node, time: opTime{incoming: record.NoTime, outgoing: record.NoTime}, keyWatermark: record.NoTime}
		op.time.op = op
		for _, parent := range node.Feeders() {
			if o.fed(parent, t.ID.Partition) {
				op.time.parents = append(op.time.parents, &o.byNode[parent].time)
			}
		}
		if former != nil {
			op.Background, op.turns = former[node].Background, former[node].turns
		}
		o.open, o.byNode[node] = append(o.open, op), op
	}
	return o.open
}

// fed reports whether a watermark can reach the node in this task. It cannot
// from a topic with fewer partitions than the stage.
func (o *operators) fed(node *plan.Node, partition int32) bool {
	if node.Kind == plan.Source {
		return partition < node.Topic.Partitions
	}
	return len(o.byNode[node].time.parents) > 0
}

// flush runs the flush hooks within a step, each at its own operator's time.
func (o *operators) flush(s *step, which func(*Op) bool) {
	time, origin := s.time, s.origin
	for _, op := range o.open {
		if len(op.onFlush) == 0 || !which(op) {
			continue
		}
		for _, flush := range op.onFlush {
			s.time, s.origin = op.time.incoming, op.time.outgoing
			flush()
		}
	}
	s.time, s.origin = time, origin
}

// noteEager takes operators that have been opened.
func (o *operators) noteEager() {
	o.eager = slices.DeleteFunc(slices.Clone(o.open), func(op *Op) bool { return !op.node.Eager || len(op.onFlush) == 0 || op.FlushesToStore })
}

// flushEager has what the step has put in buffers go on as part of it.
func (o *operators) flushEager(s *step) {
	for _, op := range o.eager {
		for _, flush := range op.onFlush {
			if s.failure == nil {
				s.flushing = true
				flush()
			}
		}
	}
}

// close runs every close hook, whichever of them fail.
func (o *operators) close(s *step, failed func(*Op, error)) {
	for _, op := range o.open {
		for _, hook := range slices.Backward(op.onClose) {
			s.failure = nil
			s.guard(hook)
			if s.failure != nil {
				failed(op, s.failure)
			}
		}
	}
	o.open = nil
}

func (o *operators) closeBackgrounds() {
	for _, node := range o.stage.Nodes {
		if background := o.byNode[node].Background; background != nil {
			background.Close()
		}
	}
}

func (o *operators) firstToUse(store *plan.Store) *Op {
	return o.open[slices.IndexFunc(o.open, func(op *Op) bool { return slices.Contains(op.node.Stores, store) })]
}

// watermarkAt returns the highest watermark of the operators that use a store.
func (o *operators) watermarkAt(store *plan.Store) int64 {
	watermark := int64(record.NoTime)
	for _, node := range o.stage.Nodes {
		if slices.Contains(node.Stores, store) {
			watermark = max(watermark, o.byNode[node].time.incoming)
		}
	}
	return watermark
}
