package task

import "github.com/weirstream/weir/internal/plan"

// An EventKind is something other than plain processing that befell a record.
type EventKind string

// The kinds of event.
const (
	Dead    EventKind = "dead"
	Skipped EventKind = "skipped"
	Late    EventKind = "late"
	Ignored EventKind = "ignored"
	Retried EventKind = "retried"
)

// An Event names a count. Step and Reason may be empty.
type Event struct {
	Kind         EventKind
	Step, Reason string
}

// Flow counts the records that entered and left a node.
type Flow struct {
	Node    *plan.Node
	In, Out int64
}

// Counts is what happened in an epoch. Work that was rolled back is not in it.
type Counts struct {
	Flows                  []Flow // for the stage's nodes, in order
	Events                 map[Event]int64
	CacheHits, CacheMisses int64
	// Complaints has the first few failures that the error policy disposed of.
	Complaints []error
}

func (c *Counts) add(event Event, n int64) {
	if c.Events == nil {
		c.Events = map[Event]int64{}
	}
	c.Events[event] += n
}

// absorb moves in the counts that the task has not yet saved.
func (c *Counts) absorb(t *Task) {
	if c.Flows == nil {
		c.Flows = make([]Flow, len(t.stage.Nodes))
		for i, node := range t.stage.Nodes {
			c.Flows[i].Node = node
		}
	}
	for i, op := range t.ops {
		c.Flows[i] = Flow{op.node, c.Flows[i].In + op.In, c.Flows[i].Out + op.Out}
		op.In, op.Out = 0, 0
	}
	for event, n := range t.events {
		c.add(event, n)
	}
	clear(t.events)
	c.Complaints, t.complaints = append(c.Complaints, t.complaints...), nil
}
