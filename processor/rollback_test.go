package processor_test

import (
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

func refuseBad(_, value string) (string, error) {
	if value == "bad" {
		return "", errDown
	}
	return value, nil
}

var goodThenBad = []text{{Key: "k", Value: "good"}, {Key: "k", Value: "bad"}}

func TestAnOperatorNeedNotAskForItsStoreToBeRolledBack(t *testing.T) {
	d := drive(t, func(s stream) stream { return processor.MapValues(processor.Tally(s, counts), refuseBad) })
	processortest.Send(d, input, goodThenBad...)
	expect(t, processortest.Contents(d, counts), "k=1")
}

// The record reaches the operator's memory first, and then fails on another branch.
func TestWhatAnOperatorKeepsInMemoryIsRolledBack(t *testing.T) {
	for name, keep := range map[string]func(stream) stream{
		"latest": func(s stream) stream { return s.Latest(codec.String) },
		"combiner": func(s stream) stream {
			return s.Route("through", codec.String, codec.String).Combine(func(a, b string) string { return a + b }).ByKey()
		},
		"processor": func(s stream) stream {
			return process(s, func(c *processor.Context, emit emitText) handleText {
				var kept []text
				c.OnFlush(func() error {
					for _, r := range kept {
						emit(r)
					}
					kept = nil
					return nil
				})
				return func(r text) error {
					kept = append(kept, r)
					return nil
				}
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, func(s stream) stream {
				kept := keep(s)
				processor.MapValues(s, refuseBad)
				return kept
			})
			processortest.Send(d, input, goodThenBad...)
			expect(t, processortest.Read(d, output), "k=good")
		})
	}
}
