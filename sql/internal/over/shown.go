package over

import (
	"encoding/json"
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/shown"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A timedCodec shows people just the row.
type timedCodec struct {
	codec.Codec[timedRow]
	rows codec.Codec[types.Row]
}

func newTimedCodec(row *types.Type) timedCodec {
	rows := format.RowCodec(row)
	return timedCodec{codec.PairOf(codec.Int64, rows), rows}
}

func (c timedCodec) Encoding() encoding.Name { return encoding.Of(c.Codec) }

func (c timedCodec) Present(src []byte) (json.RawMessage, error) {
	timed, err := c.Decode(src)
	if err != nil {
		return nil, err
	}
	return json.Marshal(shown.Value(c.rows, timed.Second))
}

func (timedCodec) Parse(string) ([]byte, error) {
	return nil, errors.New("a row of OVER cannot be typed in: resend it as it is, or discard it")
}

// showResults has the letter of a result show the row that it is for, and not its frame.
func (c timedCodec) showResults(g *plan.Graph) {
	for _, n := range g.Nodes { // those of earlier passes no longer give pairs
		shown.As(&n.ResultValues, func(r codec.Pair[timedRow, []part]) any { return shown.Value(c.rows, r.First.Second) })
	}
}
