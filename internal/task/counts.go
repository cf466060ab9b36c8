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

const maxComplaints = 3

// A tally keeps an epoch's counts through rollbacks.
type tally struct {
	saved Counts
	// These are since the last undo point, as are the operators' In and Out.
	events     map[Event]int64
	complaints []error
}

func (t *tally) count(event Event) { t.events[event]++ }

// countRetry is not undone by a rollback.
func (t *tally) countRetry() { t.saved.add(Event{Kind: Retried}, 1) }

func (t *tally) complain(err error) {
	if len(t.complaints)+len(t.saved.Complaints) < maxComplaints {
		t.complaints = append(t.complaints, err)
	}
}

func (t *tally) rollback() {
	clear(t.events)
	t.complaints = nil
}

func (t *tally) save(ops *operators) {
	c := &t.saved
	if c.Flows == nil {
		c.Flows = make([]Flow, len(ops.stage.Nodes))
		for i, node := range ops.stage.Nodes {
			c.Flows[i].Node = node
		}
	}
	for i, op := range ops.open {
		c.Flows[i] = Flow{op.node, c.Flows[i].In + op.In, c.Flows[i].Out + op.Out}
		op.In, op.Out = 0, 0
	}
	for event, n := range t.events {
		c.add(event, n)
	}
	clear(t.events)
	c.Complaints, t.complaints = append(c.Complaints, t.complaints...), nil
}
