package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// Options are those of the format csv.
type Options struct {
	Dialect
	// Between parts the elements of an array or the fields of a row, within their cell.
	Between string
	// Null is the cell, with no quotes, that stands for NULL.
	Null string
	Zone *time.Location
}

// Holds reports whether the format can have a column of a type: any simple one, or an array or a row of those.
func Holds(t *types.Type) bool {
	switch t.Kind {
	case types.Array:
		return !t.Element.IsComposite()
	case types.RowKind:
		return !slices.ContainsFunc(t.FieldTypes(), (*types.Type).IsComposite)
	default:
		return !t.IsComposite()
	}
}

// Of returns the format of a row whose columns it holds.
func (o Options) Of(row *types.Type) format.Plain { return &csvFormat{o, row} }

type csvFormat struct {
	Options
	row *types.Type
}

func (*csvFormat) CanWrite() error { return nil }

// parser reads what is not NULL by its looks.
func (o *Options) parser(t *types.Type) format.Parser {
	switch t.Kind {
	case types.Array:
		return o.arrayParser(t)
	case types.RowKind:
		return o.rowParser(t)
	default:
		return format.NewParser(t, o.Zone)
	}
}

// isBlank reports whether a text has no value of a type in it.
func isBlank(t *types.Type, text string) bool {
	return !t.IsText() && !t.IsBytes() && t.Kind != types.Array && strings.TrimSpace(text) == ""
}

// part reads an element or a field. It has no quotes of its own, so empty text is not NULL.
func (o *Options) part(t *types.Type, parse format.Parser, text string) (types.Value, error) {
	if text == o.Null && text != "" || isBlank(t, text) {
		return types.Null, nil
	}
	return parse(text)
}

func (o *Options) arrayParser(t *types.Type) format.Parser {
	parse := o.parser(t.Element)
	return func(text string) (types.Value, error) {
		var elements []types.Value
		if text == "" {
			return t.ArrayValue(nil), nil
		}
		for part := range strings.SplitSeq(text, o.Between) {
			v, err := o.part(t.Element, parse, part)
			if err != nil {
				return v, format.InElement(len(elements), err)
			}
			elements = append(elements, v)
		}
		return t.ArrayValue(elements), nil
	}
}

func (o *Options) rowParser(t *types.Type) format.Parser {
	var parsers []format.Parser
	for _, f := range t.Fields {
		parsers = append(parsers, o.parser(f.Type))
	}
	return func(text string) (_ types.Value, err error) {
		parts, fields := strings.Split(text, o.Between), make([]types.Value, len(t.Fields))
		if len(parts) != len(fields) {
			return types.Null, format.Misfit(t, text, fmt.Errorf("it has %d fields, and not %d", len(parts), len(fields)))
		}
		for i, f := range t.Fields {
			fields[i], err = o.part(f.Type, parsers[i], parts[i])
			if err != nil {
				return types.Null, format.InField(f.Name, err)
			}
		}
		return t.RowValue(fields...), format.CheckNotNull(t, fields)
	}
}

type reader struct {
	*csvFormat
	paths []format.Path
	// parsers has nil for a column that is on no path.
	parsers []format.Parser
	cells   []Cell
	fields  []types.Value
}

func (f *csvFormat) NewReader(paths []format.Path) format.Reader {
	r := &reader{csvFormat: f, paths: paths, parsers: make([]format.Parser, len(f.row.Fields)), fields: make([]types.Value, len(f.row.Fields))}
	for _, path := range paths {
		r.parsers[path[0]] = f.parser(f.row.Fields[path[0]].Type)
	}
	return r
}

func (r *reader) Read(src []byte, into []types.Value) (err error) {
	r.cells, err = r.Split(r.cells[:0], strings.TrimRight(types.Borrow(src), "\r\n"))
	if err != nil {
		return fmt.Errorf("the record is not a row of CSV: %w", err)
	}
	width := len(r.fields)
	if trailing := len(r.cells) == width+1 && r.cells[width] == (Cell{}); len(r.cells) != width && !trailing {
		return fmt.Errorf("the record has %d cells, and not %d", len(r.cells), width)
	}
	for i, f := range r.row.Fields {
		switch cell := r.cells[i]; {
		case cell == Cell{Text: r.Null}, isBlank(f.Type, cell.Text):
			r.fields[i] = types.Null
		case r.parsers[i] == nil:
			r.fields[i] = types.Value{}
		default:
			r.fields[i], err = r.parsers[i](cell.Text)
		}
		if err != nil {
			return format.InField(f.Name, err)
		}
	}
	for i, path := range r.paths {
		into[i] = path.Get(r.row, r.fields)
	}
	return format.CheckNotNull(r.row, r.fields)
}

type writer struct {
	*csvFormat
	parsers []format.Parser
	text    []byte
}

func (f *csvFormat) NewWriter(string) format.Writer {
	w := &writer{csvFormat: f}
	for _, field := range f.row.Fields {
		w.parsers = append(w.parsers, f.parser(field.Type))
	}
	return w
}

func (w *writer) Append(dst []byte, row []types.Value) (_ []byte, err error) {
	if dst == nil {
		dst = []byte{}
	}
	for i, f := range w.row.Fields {
		if i > 0 {
			dst = append(dst, w.Separator...)
		}
		dst, err = w.appendCell(dst, i, row[i])
		if err != nil {
			return dst, format.InField(f.Name, err)
		}
	}
	return dst, nil
}

var (
	errLikeNull  = errors.New("it would be read as NULL: allow quotes, or set the format's 'null-literal' to another text")
	errAmbiguous = errors.New("it would be read as another value: set the format's 'array-element-delimiter' and 'null-literal' to text that it lacks")
)

func (w *writer) appendCell(dst []byte, column int, v types.Value) ([]byte, error) {
	if v.Null {
		return append(dst, w.Null...), nil
	}
	t := w.row.Fields[column].Type
	w.text = w.appendText(w.text[:0], t, v)
	text := types.Borrow(w.text)
	if t.IsComposite() {
		if back, err := w.parsers[column](text); err != nil || back != v || isBlank(t, text) {
			return dst, errAmbiguous
		}
	}
	if text == w.Null && w.Quote == "" {
		return dst, errLikeNull
	}
	return w.append(dst, text, text == w.Null)
}

func (w *writer) appendText(dst []byte, t *types.Type, v types.Value) []byte {
	switch {
	case v.Null:
		return append(dst, w.Null...)
	case t.Kind == types.Array:
		return w.appendParts(dst, t.Elements(v).Values(), func(int) *types.Type { return t.Element })
	case t.Kind == types.RowKind:
		return w.appendParts(dst, t.Layout.Unpack(nil, types.Row(v.S)), func(i int) *types.Type { return t.Fields[i].Type })
	}
	return format.AppendText(dst, t, v)
}

func (w *writer) appendParts(dst []byte, parts []types.Value, typeOf func(int) *types.Type) []byte {
	for i, part := range parts {
		if i > 0 {
			dst = append(dst, w.Between...)
		}
		dst = w.appendText(dst, typeOf(i), part)
	}
	return dst
}
