package physical

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"iter"
	"strings"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A list is a partition's first rows, in order. Each is the bytes that it sorts by and then the
// row, both after their lengths.
type list string

type ranked struct {
	order string
	row   types.Row
}

func (r ranked) append(dst []byte) []byte {
	return wire.AppendSized(wire.AppendSized(dst, r.order), string(r.row))
}

func cutSized(s list) (sized string, rest list) {
	size, n := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen32)]))
	if n <= 0 || size > uint64(len(s)-n) {
		return "", ""
	}
	return string(s[n : n+int(size)]), s[n+int(size):]
}

// cut returns the first row of a list that is not empty.
func (l list) cut() (_ ranked, rest list) {
	order, rest := cutSized(l)
	row, rest := cutSized(rest)
	return ranked{order, types.Row(row)}, rest
}

func (l list) all() iter.Seq[ranked] {
	return func(yield func(ranked) bool) {
		for rest := l; rest != ""; {
			var first ranked
			first, rest = rest.cut()
			if !yield(first) {
				return
			}
		}
	}
}

// A ranking says how many rows a list has, and what decides between those of one order.
type ranking struct {
	limit int
	// arrival is -1 if the older goes first, and 1 if the newer. With 0 the rows' bytes decide, so
	// that the result is the same however they come.
	arrival int
}

func (r ranking) compare(older, newer ranked) int {
	return cmp.Or(strings.Compare(older.order, newer.order), r.arrival, cmp.Compare(older.row, newer.row))
}

// merge writes the first rows of two lists.
func (r ranking) merge(dst []byte, older, newer list) []byte {
	for taken := 0; taken < r.limit && len(older)+len(newer) > 0; taken++ {
		a, afterA := older.cut()
		b, afterB := newer.cut()
		if newer == "" || older != "" && r.compare(a, b) <= 0 {
			dst, older = a.append(dst), afterA
		} else {
			dst, newer = b.append(dst), afterB
		}
	}
	return dst
}

// excludes reports whether a list is full of rows that go before any with an order.
func (r ranking) excludes(l list, order []byte) bool {
	count := 0
	for row := range l.all() {
		if row.order >= string(order) {
			return false
		}
		count++
	}
	return count == r.limit
}

// A listCodec shows people the rows of a list.
type listCodec struct{ row *types.Type }

func (c listCodec) Encoding() encoding.Name {
	return encoding.Compose("sql-list", encoding.Of(format.RowCodec(c.row)))
}

func (listCodec) Append(dst []byte, l list) ([]byte, error) { return append(dst, l...), nil }

func (listCodec) Decode(src []byte) (list, error) { return list(src), nil }

func (c listCodec) Present(src []byte) (json.RawMessage, error) {
	var rows []json.RawMessage
	for r := range list(src).all() {
		if !c.row.Layout.Fits(r.row) {
			return nil, wire.ErrMalformed
		}
		rows = append(rows, format.AppendJSON(nil, c.row, types.Value{S: string(r.row)}))
	}
	return json.Marshal(rows)
}

func (listCodec) Parse(string) ([]byte, error) {
	return nil, errors.New("a Top-N's rows cannot be typed in")
}
