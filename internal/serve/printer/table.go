package printer

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const (
	// maxPending bounds the rows that wait to be measured together.
	maxPending = 10_000
	// maxWidth is the most that one long cell widens its column for the others.
	maxWidth = 40
)

// Table prints objects as rows, with a column for each field. It suits an
// endless stream: a new header begins whenever the fields change, and columns
// only ever widen.
func Table(w io.Writer) Printer { return &table{out: bufio.NewWriter(w)} }

type table struct {
	out     *bufio.Writer
	fields  []string
	widths  []int
	pending [][]cell
}

type cell struct {
	text   string
	number bool
}

func (t *table) Print(value []byte) {
	fields, row := columnsOf(value)
	if !slices.Equal(fields, t.fields) {
		t.writePending()
		if t.fields != nil {
			_ = t.out.WriteByte('\n') // bufio keeps the error for Flush
		}
		t.fields, t.widths = fields, make([]int, len(fields))
		header := make([]cell, len(fields))
		for i, field := range fields {
			header[i] = cell{Escape(strings.ToUpper(field)), row[i].number}
		}
		t.pending = append(t.pending, header)
	}
	if t.pending = append(t.pending, row); len(t.pending) >= maxPending {
		t.writePending()
	}
}

func (t *table) Flush() error {
	t.writePending()
	return t.out.Flush()
}

func (t *table) writePending() {
	for _, row := range t.pending {
		for i, c := range row {
			t.widths[i] = max(t.widths[i], min(uniseg.StringWidth(c.text), maxWidth))
		}
	}
	for _, row := range t.pending {
		padded := make([]string, len(row))
		for i, c := range row {
			padding := strings.Repeat(" ", max(t.widths[i]-uniseg.StringWidth(c.text), 0))
			padded[i] = c.text + padding
			if c.number {
				padded[i] = padding + c.text
			}
		}
		_, _ = t.out.WriteString(strings.TrimRight(strings.Join(padded, "  "), " ") + "\n")
	}
	t.pending = t.pending[:0]
}

// columnsOf takes an object apart, in the order of its fields. Any other value
// is one column.
func columnsOf(value []byte) (fields []string, row []cell) {
	decoder := json.NewDecoder(bytes.NewReader(value))
	if open, _ := decoder.Token(); open == json.Delim('{') {
		for decoder.More() {
			token, _ := decoder.Token()
			var raw json.RawMessage
			name, ok := token.(string)
			if !ok || decoder.Decode(&raw) != nil {
				break
			}
			fields, row = append(fields, name), append(row, cellOf(raw))
		}
	}
	if fields == nil {
		return []string{"value"}, []cell{cellOf(value)}
	}
	return fields, row
}

func cellOf(raw []byte) cell {
	var text string
	if raw[0] == '"' && json.Unmarshal(raw, &text) == nil {
		return cell{text: Escape(text)}
	}
	return cell{text: Escape(string(raw)), number: raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9'}
}
