package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// A Clearance says that all which a lane's task had to write for records before some
// offsets lies before some others. Each has the ends of every topic at one time.
type Clearance struct{ Covers, Within map[*plan.Topic][]int64 }

// Clearances has one for each lane of each repartition, which may be zero.
type Clearances map[*plan.Topic][]Clearance

type clearance struct {
	// covers has, by input, the offset below which no record waits for the lane.
	covers []int64
	within int64
}

func (c clearance) clears(head Ticket, inputs []*input) bool {
	if head.offset != unknownOffset {
		return head.offset < c.covers[head.input]
	}
	return !slices.ContainsFunc(inputs, func(in *input) bool { return c.covers[in.ticket.input] < in.openedAt })
}

// Clear lets records go that have waited for lanes with nothing to give.
func (t *Task) Clear(clearances Clearances) {
	for _, in := range t.inputs.all {
		for number, c := range clearances[in.topic] {
			if in.shelf == nil || c.Covers == nil {
				continue
			}
			own := clearance{within: c.Within[in.topic][in.partition]}
			for _, other := range t.inputs.all {
				own.covers = append(own.covers, c.Covers[other.topic][in.partition])
			}
			// The first that is yet to be reached stays, or a reader that is behind would reach none.
			l := in.shelf.lane(int32(number))
			for len(l.clearances) > 1 && l.clearances[1].within <= in.position.Offset {
				l.clearances = l.clearances[1:]
			}
			l.clearances = append(l.clearances[:min(2, len(l.clearances))], own)
		}
	}
}
