package manifest

import (
	"maps"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// A Handover says how far a task had come in a partition when it last read that directly.
type Handover struct {
	Offset int64 `json:"offset"`
	// Watermark is where the task goes on from, so that no window opens again.
	Watermark int64 `json:"watermark"`
	// Overtook counts the strays that were written before a record of their keys which the
	// task has taken. For a table, Overtaken has their offsets by partition, in order.
	Overtook  int               `json:"overtook,omitempty"`
	Overtaken map[int32][]int64 `json:"overtaken,omitempty"`
}

// AwaitsHandover reports whether a task has an input that is carried, of which it is not yet
// known how far it had come while it was direct.
func (m *Manifest) AwaitsHandover(t *plan.Topic, partition int32) bool {
	input := t.Carried()
	_, known := m.Input(input).Handover[partition]
	return input.Carrier != nil && partition < input.Partitions && !known
}

// HandOver raises a position in the repartition of a carried input to what was noted.
func (m *Manifest) HandOver(t *plan.Topic, partition int32, p *wire.Position) {
	if h, noted := m.Input(t.Carried()).Handover[partition]; noted && t.Carries != nil {
		p.Raise(h.Watermark)
	}
}

// Overtaken is a task.Input's.
func (m *Manifest) Overtaken(t *plan.Topic, partition int32) map[int32][]int64 {
	return m.Input(t.Carried()).Handover[partition].Overtaken
}

// Overtook counts an input's strays that have come to their homes after newer records.
func (in Input) Overtook() (strays int) {
	for _, h := range in.Handover {
		strays += h.Overtook
	}
	return strays
}

// NoteHandovers adds those of an input's partitions that are not known. The first stands.
func (m *Manifest) NoteHandovers(t *plan.Topic, handovers map[int32]Handover) {
	input, all := m.input(t), maps.Clone(handovers)
	maps.Copy(all, input.Handover)
	input.Handover = all
}
