package windows

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
)

// A window's results come from many tasks, and only the watermark says that all have come.
// Each task holds it at the oldest time that a result of an open window can have: the
// window's start or, if results are stamped, its last millisecond. So the window is complete
// as soon as the watermark is past that time. To wait for its end instead would cost a
// further window, or many that overlap.
//
// Which time it is depends on the operator that made the windows, so each leaves its shape
// in the graph. Of results that come from a topic, or from several operators, nothing is
// known but that none is later than its window's end.

// A windowOrigin marks a node that gives results by window.
type windowOrigin struct {
	*plan.Declaration
	windows shape
}

func (s shape) asOrigin() processor.Resource {
	return &windowOrigin{plan.Declare(func(*plan.Graph, *plan.Node) {}), s}
}

func originAt(n *plan.Node) *windowOrigin {
	for _, resource := range n.Uses {
		if origin, ok := resource.(*windowOrigin); ok {
			return origin
		}
	}
	return nil
}

// A completion says when all of a window's results have come.
type completion struct {
	origin *windowOrigin // nil if there is not just one
}

func completionAbove(n *plan.Node, check checker) completion {
	var origins []*windowOrigin // with nil for a topic
	above := plan.Reach(n.Previous(), func(at *plan.Node) []*plan.Node {
		if originAt(at) != nil {
			return nil
		}
		return at.Previous()
	})
	for _, at := range above {
		origin := originAt(at)
		switch {
		case origin == nil && len(at.Previous()) > 0:
			continue
		case origin == nil:
		case origin.windows.clock == processor.WallClock:
			check.refuse("nothing says when every task has closed a window on the wall clock, so its results cannot be ranked: use event time")
		case origin.windows.kind == cumulating && !origin.windows.stampEnd:
			check.refuse("the rankings of cumulating windows would all wait for the longest: set StampEnd on the windows")
		}
		origins = append(origins, origin)
	}
	if len(origins) != 1 {
		return completion{}
	}
	return completion{origins[0]}
}

// completeAt returns the lowest watermark that shows a window to be complete.
func (c completion) completeAt(start, end int64) int64 {
	switch {
	case c.origin == nil:
		return end + 1
	case c.origin.windows.stampEnd:
		return c.lastMillisecond(end) + 1
	}
	return start + 1
}

func (c completion) lastMillisecond(end int64) int64 {
	if c.origin == nil {
		return end - 1
	}
	return c.origin.windows.lastMillisecond(end)
}

// hold returns the earliest last millisecond of a window that is not complete.
func (c completion) hold(watermark int64) int64 { return watermark - bit(c.origin == nil) }
