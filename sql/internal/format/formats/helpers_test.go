package formats_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/formats"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	long, text    = types.BigIntType, types.StringType
	money, stamp  = types.DecimalOf(10, 2), types.Sized(types.Timestamp, 6)
	instant, tags = types.Sized(types.TimestampLTZ, 3), types.ArrayOf(text)
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rowOf names its fields a, b, c and so on.
func rowOf(each ...*types.Type) *types.Type {
	fields := make([]types.Field, len(each))
	for i, t := range each {
		fields[i] = types.Field{Name: string(rune('a' + i)), Type: t}
	}
	return types.RowOf(fields...)
}

// open takes options as "name=value". The format is at 1, they are at 10, 20 and so on, and the columns at 2.
func open(name string, row *types.Type, options ...string) (format.Format, error) {
	d := formats.Definition{Name: syntax.Option{Pos: 1, ValuePos: 1, Key: "value.format", Value: name}, Row: row}
	for range row.Fields {
		d.At = append(d.At, 2)
	}
	for i, option := range options {
		key, value, _ := strings.Cut(option, "=")
		d.Options = append(d.Options, syntax.Option{Pos: syntax.Pos(10 + 10*i), ValuePos: syntax.Pos(10 + 10*i), Key: "value." + name + "." + key, Value: value})
	}
	return formats.Open(d)
}

func plain(name string, row *types.Type, options ...string) format.Plain {
	return must(open(name, row, options...)).(format.Plain)
}

func fieldsOf(row *types.Type, v types.Value) []types.Value {
	return row.Layout.Unpack(nil, types.Row(v.S))
}

func show(row *types.Type, fields []types.Value, err error) string {
	switch {
	case err != nil:
		return "error: " + err.Error()
	case fields == nil:
		return "none"
	}
	return string(format.AppendJSON(nil, row, row.RowValue(fields...)))
}

// read returns a record's row as JSON, or else "error: " and why.
func read(f format.Plain, row *types.Type, record []byte) string {
	fields := make([]types.Value, len(row.Fields))
	return show(row, fields, f.NewReader(format.Every(row)).Read(record, fields))
}

// write takes a row as JSON, and fails as read does.
func write(f format.Plain, row *types.Type, object string) string {
	record, err := f.NewWriter("t-value").Append(nil, fieldsOf(row, must(format.NewParser(row, nil)(object))))
	if err != nil {
		return "error: " + err.Error()
	}
	return string(record)
}

// expect takes a part of an error, and all of anything else.
func expect(t *testing.T, got, want string) {
	t.Helper()
	part, fails := strings.CutPrefix(want, "error: ")
	if got != want && (!fails || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// expectPaths reads some of a row's paths, which may be nested.
func (g generator) expectPaths(t *testing.T, f format.Plain, row *types.Type, record []byte, want types.Value) {
	t.Helper()
	for _, paths := range [][]format.Path{format.Every(row), g.paths(row)} {
		got := make([]types.Value, len(paths))
		err := f.NewReader(paths).Read(record, got)
		for i, path := range paths {
			if wanted := path.Get(row, fieldsOf(row, want)); err != nil || got[i] != wanted {
				t.Fatalf("%v\n%q\npath %v has %v, want %v: %v", row, record, path, got[i], wanted, err)
			}
		}
	}
}

func (g generator) paths(row *types.Type) (paths []format.Path) {
	for _, i := range g.Perm(len(row.Fields)) {
		switch t := row.Fields[i].Type; {
		case t.Kind == types.RowKind && g.IntN(4) > 0:
			for _, inner := range g.paths(t) {
				paths = append(paths, append(format.Path{i}, inner...))
			}
		case g.IntN(2) == 0:
			paths = append(paths, format.Path{i})
		}
	}
	return paths
}
