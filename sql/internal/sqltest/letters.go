package sqltest

import (
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// Letters returns the dead letters and then the late records, since it was last asked.
func (r *Run) Letters() []processor.Record[string, string] {
	r.t.Helper()
	letters := processortest.Read(r.Driver, processortest.DeadLetters)
	if r.graph.Late != nil {
		letters = append(letters, processortest.Read(r.Driver, processortest.Late)...)
	}
	return letters
}
