package connector

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// The metadata that can be written.
const (
	timestampKey = "timestamp"
	headersKey   = "headers"
)

// An origin is what Kafka knows of a record.
type origin struct {
	topic             string
	partition         int32
	offset, timestamp int64
	headers           []record.Header
}

// A fact is something that a metadata column can have.
type fact struct {
	types.Field
	// of is nil for a fact of the format's, which has that index among its own.
	of    func(*origin) types.Value
	index int
}

var (
	headersType = types.MapOf(types.StringType, types.BytesType)

	kafkaFacts = []fact{
		{Field: types.Field{Name: "topic", Type: types.StringType}, of: func(o *origin) types.Value { return types.Value{S: o.topic} }},
		{Field: types.Field{Name: "partition", Type: types.IntType}, of: func(o *origin) types.Value { return types.Value{N: int64(o.partition)} }},
		{Field: types.Field{Name: "offset", Type: types.BigIntType}, of: func(o *origin) types.Value { return types.Value{N: o.offset} }},
		{Field: types.Field{Name: timestampKey, Type: types.Sized(types.TimestampLTZ, 3)}, of: timestampOf},
		{Field: types.Field{Name: headersKey, Type: headersType}, of: headersOf},
	}
)

func timestampOf(o *origin) types.Value {
	if o.timestamp < 0 {
		return types.Null
	}
	return types.Value{N: o.timestamp}
}

func headersOf(o *origin) types.Value {
	entries := make([]types.Entry, len(o.headers))
	for i, h := range o.headers {
		entries[i] = types.Entry{Key: types.Value{S: strings.ToValidUTF8(h.Key, "\ufffd")}, Value: types.Value{S: types.Borrow(h.Value), Null: h.Value == nil}}
	}
	return headersType.MapValue(entries)
}

// A metadatum is a metadata column.
type metadatum struct {
	Column
	column int
	fact   fact
	// read casts the fact to the column's type. Write casts it back, or else unwritable says why not.
	read, write *scalar.Expr
	unwritable  error
}

func (t *Table) facts() []fact {
	facts := slices.Clone(kafkaFacts)
	if changelog, is := t.value.Format.(format.Changelog); is {
		for i, f := range changelog.Metadata() {
			facts = append(facts, fact{Field: types.Field{Name: "value." + f.Name, Type: f.Type}, index: i})
		}
	}
	return facts
}

func (t *Table) openMetadata() error {
	scope := &scalar.Scope{Zone: t.Zone}
	for _, column := range t.columnsWhere(func(c Column) bool { return c.Metadata != "" }) {
		c := t.Columns[column]
		f, err := t.factOf(c)
		if err != nil {
			return err
		}
		m := metadatum{Column: c, column: column, fact: f}
		m.read, err = scope.Cast(scalar.Column(0, f.Type), c.Type)
		if err != nil {
			return syntax.Errorf(c.At, "the metadata '%s' is %v, which cannot be cast to %v: declare %q as %[2]v, and compute another column from it", f.Name, f.Type, c.Type, c.Name)
		}
		err = errors.New("only 'timestamp' and 'headers' can")
		if f.Name == timestampKey || f.Name == headersKey {
			m.write, err = scope.Cast(scalar.Column(0, c.Type), f.Type)
		}
		if err != nil {
			m.unwritable = fmt.Errorf("the metadata column %q cannot be written (%w): declare it VIRTUAL", c.Name, err)
		}
		t.metadata = append(t.metadata, m)
	}
	return nil
}

func (t *Table) factOf(c Column) (fact, error) {
	switch {
	case t.connector == blackhole:
		return fact{}, syntax.Errorf(c.At, "a blackhole has no metadata: make %q a physical column", c.Name)
	case c.Metadata == "timestamp-type", c.Metadata == "leader-epoch":
		return fact{}, syntax.Errorf(c.At, "the metadata '%s' is not supported, as Weir does not keep it with a record: remove the column %q", c.Metadata, c.Name)
	case t.metadatum(c.Metadata) != nil:
		return fact{}, syntax.Errorf(c.At, "the metadata '%s' has a column already: make %q a computed column", c.Metadata, c.Name)
	}
	var known []string
	for _, f := range t.facts() {
		if f.Name == c.Metadata {
			return f, nil
		}
		if f.Name == "value."+c.Metadata {
			return fact{}, syntax.Errorf(c.At, "there is no metadata '%s': did you mean %q?", c.Metadata, f.Name)
		}
		known = append(known, f.Name)
	}
	return fact{}, syntax.Errorf(c.At, "there is no metadata '%s', only '%s'%s", c.Metadata, strings.Join(known, "', '"), syntax.Suggest(c.Metadata, known))
}

// metadatum returns the column with a key, or nil.
func (t *Table) metadatum(key string) *metadatum {
	i := slices.IndexFunc(t.metadata, func(m metadatum) bool { return m.Metadata == key })
	if i < 0 {
		return nil
	}
	return &t.metadata[i]
}

// caster returns a cast of the column as a function for one goroutine.
func (m *metadatum) caster(cast *scalar.Expr) func(types.Value) (types.Value, error) {
	var operand types.Value
	input := new(scalar.Input)
	eval := cast.Compile(func(int) scalar.Eval {
		return func(*scalar.Input) (types.Value, error) { return operand, nil }
	})
	return func(v types.Value) (types.Value, error) {
		operand = v
		result, err := eval(input)
		if err != nil {
			return result, fmt.Errorf("the metadata column %q: %w", m.Name, err)
		}
		return result, nil
	}
}
