package task

import (
	"cmp"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/shares"
)

// The shares of the memory budget, in percent. A buffer is counted once, but one
// epoch fills while the last is on its way to Kafka. What is left over is room
// for the garbage collector.
const (
	PebbleShare = 25
	FetchShare  = 12
	QueryShare  = 8
	CacheShare  = 22
	bufferShare = 14
)

// A step, and what tasks hold beyond their shares, may each have a part of the budget that
// is otherwise the collector's.
const (
	stepPart      = 8
	overdraftPart = 16
	// The simulator's budgets are below any that a user can give, and its steps are not.
	minStepBytes  = 32 << 20 / stepPart
	minSmallBytes = 1 << 20
)

// Limit sets the limit of a step, before any task is opened; without it there is none.
// The small steps of all the threads come to half of it, unless there are very many.
func (env *Env) Limit(budget int64, threads int) {
	most := max(budget/stepPart, minStepBytes)
	env.limits = limits{small: max(most/int64(2*max(threads, 1)), minSmallBytes), most: most}
}

// Share divides the budget among the tasks that the instance runs.
func (env *Env) Share(budget int64, tasks []plan.TaskID) {
	stateful := len(env.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Feeds != nil }))
	for _, id := range tasks {
		for _, node := range env.Graph.Stage(id.Stage).Nodes {
			if len(node.Stores)+len(node.Globals) > 0 {
				stateful++
				break
			}
		}
	}
	env.pool.Size.Store(budget / overdraftPart)
	env.CacheBytes.Store(budget * CacheShare / 100 / int64(max(stateful, 1)))
	buffers := budget * bufferShare / 100
	env.BufferBytes.Store(min(buffers, cmp.Or(env.Ration, buffers)) / int64(max(len(tasks), 1)))
}

// A room is the bytes that a task may hold.
type room struct {
	buffer, cache int64
	borrowed      bool // it is more than its share, until the next seal
}

// roomOf gives the caches a part of what is borrowed, as changes stay there until they are committed.
func (env *Env) roomOf(share *shares.Share, borrowed int64) room {
	own := env.BufferBytes.Load()
	cached := borrowed * own * 2 / 5
	return room{buffer: own + borrowed*own - cached, cache: share.Of(env.CacheBytes.Load()) + cached, borrowed: borrowed > 0}
}
