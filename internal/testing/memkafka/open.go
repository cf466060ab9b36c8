package memkafka

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/record"
)

// OpenTask restores a task's stores, and opens it at its committed positions.
func (c *Cluster) OpenTask(env *task.Env, id plan.TaskID, wake func()) (*task.Task, error) {
	stage := env.Graph.Stage(id.Stage)
	for _, store := range stage.Stores {
		if err := c.Restore(env, store, id.Partition); err != nil {
			return nil, err
		}
	}
	var inputs []task.Input
	for _, topic := range stage.InputsOf(id.Partition) {
		position, err := c.Position(topic, id.Partition)
		if err != nil {
			return nil, err
		}
		input := task.Input{Topic: topic, Position: position, Reader: c.Read(topic, id.Partition, position.Offset)}
		if c.Manifest != nil {
			c.Manifest.HandOver(topic, id.Partition, &input.Position)
			input.Overtaken = c.Manifest.Overtaken(topic, id.Partition)
		}
		inputs = append(inputs, input)
	}
	return task.Open(env, id, inputs, c.Now(), wake)
}

// Restore brings a local copy as far as its changelog can be read.
func (c *Cluster) Restore(env *task.Env, store *plan.Store, partition int32) error {
	local, err := env.DB.Copy(store.Name, partition)
	if err != nil {
		return err
	}
	log := restore.Log{Topic: store.Changelog, End: c.End(store.Changelog, partition), At: c.Now()}
	replay, err := restore.Begin(local, log)
	if err != nil {
		return err
	}
	reader := c.Read(store.Changelog, partition, replay.Offset())
	for more := true; more && err == nil; {
		more, err = replay.Apply(reader, log)
	}
	return err
}

// OpenGlobals returns a loader for each global store, which has yet to load.
func (c *Cluster) OpenGlobals(env *task.Env) (loaders []*restore.Global, err error) {
	for _, topic := range env.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.Feeds != nil }) {
		ends := make([]int64, topic.Partitions)
		for p := range ends {
			ends[p] = c.End(topic, int32(p))
		}
		read := func(partition int32, offset int64) record.Reader { return c.Read(topic, partition, offset) }
		loader, err := restore.OpenGlobal(env, topic.Feeds, make([]int64, len(ends)), ends, read)
		if err != nil {
			return nil, err
		}
		loaders = append(loaders, loader)
	}
	return loaders, nil
}
