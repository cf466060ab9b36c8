package physical

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// What crosses a repartition or waits in a window is packed, and may become a letter or be asked
// for. This file says how people then see it.

var errNotTyped = errors.New("it is the query's own working, and cannot be typed in: resend it as it is, or discard it")

// showEntries is for the repartition of an Exchange, which has only bytes. It takes nil for none.
func showEntries(topic *plan.Topic, show func(entry []byte) any) {
	if topic != nil {
		shown.As(&topic.Values, show)
		topic.Values.Parse = func(string) ([]byte, error) { return nil, errNotTyped }
	}
}

// showSwaps shows the row that each brings, and whether it takes one away.
func showSwaps(topic *plan.Topic, row *types.Type) {
	showEntries(topic, func(entry []byte) any {
		swap, err := relation.SwapOf(entry)
		if err != nil {
			return shown.Opaque(entry)
		}
		change := struct {
			Withdraws bool `json:"withdraws"`
			Adds      any  `json:"adds"`
		}{Withdraws: swap.Out != nil}
		if swap.In != nil {
			change.Adds = shown.Encoded(format.RowCodec(row), swap.Value)
		}
		return change
	})
}

// showPartial shows what an aggregate's entry adds to its group.
func (t *totals) showPartial(results *types.Type) func(entry []byte) any {
	return func(entry []byte) any {
		in, cells := wire.Cursor{Rest: entry}, t.newCells()
		rows, _ := in.Varint(), in.Varint()
		t.readCells(&in, cells)
		if in.Broken {
			return shown.Opaque(entry)
		}
		return struct {
			Rows int64           `json:"rows"`
			Adds json.RawMessage `json:"adds"`
		}{rows, t.present(results, cells, nil)}
	}
}

// present gives the results of some cells, or else why they have none.
func (t *totals) present(results *types.Type, cells []aggregate.Cell, failure error) json.RawMessage {
	values, err := t.appendResults(nil, cells)
	if err = cmp.Or(failure, err); err != nil {
		object, _ := json.Marshal(map[string]string{"error": err.Error()}) // any string can be written
		return object
	}
	return format.AppendJSON(nil, results, results.RowValue(values...))
}

// A tallyCodec shows people a window's results so far.
type tallyCodec struct{ *windowed }

func (tallyCodec) Encoding() encoding.Name { return encoding.Compose("sql-tally") }

func (c tallyCodec) Append(dst []byte, t tally) ([]byte, error) { return c.appendTally(dst, t) }

func (c tallyCodec) Decode(src []byte) (tally, error) { return c.decodeTally(src) }

func (c tallyCodec) Present(src []byte) (json.RawMessage, error) {
	t, err := c.decodeTally(src)
	if err != nil {
		return nil, err
	}
	failure := c.count(&t)
	return c.present(c.results, t.cells, failure), nil
}

func (tallyCodec) Parse(string) ([]byte, error) { return nil, errNotTyped }
