package processortest

import (
	"math"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
)

// Resend sends each dead letter that is waiting back to its step, as `dlq --resend` does,
// and restarts.
func (d *Driver) Resend() {
	d.t.Helper()
	d.sendBack(letter.Process)
}

// Discard closes each dead letter that is waiting, as `dlq --discard` does, and restarts.
func (d *Driver) Discard() {
	d.t.Helper()
	d.sendBack(letter.Discard)
}

func (d *Driver) sendBack(action letter.Action) {
	d.t.Helper()
	graph, stored := d.env.Graph, d.cluster.Manifest
	for _, raw := range d.letters {
		l := letter.Parse(&raw)
		entry := plan.ParseEntry(l.Step)
		node := graph.Entrance(entry).Node
		if node == nil || l.Truncated {
			continue
		}
		if from := node.Topic; entry.Kind == plan.InputEntry && from.Feeds != nil {
			stored.ReloadGlobals()
			if action == letter.Discard {
				stored.PassOver(from, l.Partition, l.Offset)
			}
		}
		l.Action = action
		way := stored.AddReturn(entry, node.Stage.Partitions)
		d.cluster.Append(&plan.Topic{Kafka: graph.App.TopicName(plan.Resend, way.Name)}, l.Task, l.Record(math.MaxInt))
	}
	d.letters = nil
	d.readmit()
}

func (d *Driver) readmit() {
	d.t.Helper()
	graph := d.env.Graph
	d.stop()
	d.admit(graph)
	d.open(graph)
}
