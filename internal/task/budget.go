package task

import (
	"cmp"

	"github.com/weirstream/weir/internal/plan"
)

// The shares of the memory budget, in percent. A buffer is counted once, but one
// epoch fills while the last is on its way to Kafka. What is left over is room
// for the garbage collector.
const (
	PebbleShare = 25
	FetchShare  = 12
	cacheShare  = 22
	bufferShare = 14
)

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
	env.CacheBytes.Store(budget * cacheShare / 100 / int64(max(stateful, 1)))
	buffers := budget * bufferShare / 100
	env.BufferBytes.Store(min(buffers, cmp.Or(env.Ration, buffers)) / int64(max(len(tasks), 1)))
}
