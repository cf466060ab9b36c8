package kstore_test

import (
	"errors"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type record = processor.Record[string, int64]

var (
	input  = processor.NewTopic("in", codec.String, codec.Int64)
	errBad = errors.New("bad")
)

// A rig runs any function as the handler of a record.
type rig struct {
	*processortest.Driver
	time  int64
	steps []func(*processor.Context) error
}

func (r *rig) define(uses ...processor.Resource) func(*processor.Topology) {
	return func(t *processor.Topology) {
		processor.Process(input.Read(t), "steps", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			return func(in record) error { return r.steps[in.Value](c) }, nil
		}, uses...)
	}
}

func newRig(t *testing.T, uses []processor.Resource, options ...processortest.Option) *rig {
	r := &rig{time: 1000}
	r.Driver = processortest.New(t, r.define(uses...), options...)
	return r
}

// try may run the step more than once.
func (r *rig) try(step func(*processor.Context) error) {
	r.steps = append(r.steps, step)
	processortest.Send(r.Driver, input, record{Key: "k", Value: int64(len(r.steps) - 1), Time: r.time})
}

func (r *rig) do(step func(*processor.Context)) {
	r.try(func(c *processor.Context) error {
		step(c)
		return nil
	})
}
