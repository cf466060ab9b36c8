package confluent

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"slices"

	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A writing writes one value. It has no state.
type writing func(dst []byte, v types.Value) ([]byte, error)

var (
	errNotNullable = errors.New("it is NULL, which its Avro type does not allow")
	errNoField     = errors.New("the schema has no field of that name")
	errNoColumn    = errors.New("the table lacks it, and it has no default")
)

// writingOf writes a value by the first branch that takes it.
func writingOf(t *types.Type, schema avrobind.Type) (writing, error) {
	var (
		null    []byte
		choices []writing
		refusal error
	)
	for i, branch := range schema.Branches() {
		index := []byte{}
		if schema.Kind() == "union" {
			index = binary.AppendVarint(index, int64(i))
		}
		if branch.Kind() == "null" {
			null = index
			continue
		}
		write, err := branchWriting(t, branch)
		if err != nil {
			refusal = cmp.Or(refusal, err)
			continue
		}
		choices = append(choices, func(dst []byte, v types.Value) ([]byte, error) { return write(append(dst, index...), v) })
	}
	if choices == nil && t.Kind != types.NullKind {
		return nil, cmp.Or(refusal, unfit(t, schema))
	}
	return func(dst []byte, v types.Value) (out []byte, err error) {
		switch {
		case v.Null && null == nil:
			return dst, errNotNullable
		case v.Null:
			return append(dst, null...), nil
		}
		for _, write := range choices {
			if out, err = write(dst, v); err == nil {
				break
			}
		}
		return out, err
	}, nil
}

func unfit(t *types.Type, schema avrobind.Type) error {
	return fmt.Errorf("%v cannot be written as Avro's %v", t, schema)
}

// branchWriting is for values that are not NULL.
func branchWriting(t *types.Type, schema avrobind.Type) (writing, error) {
	switch kind := schema.Kind(); {
	case kind == "record" && t.Kind == types.RowKind:
		return recordWriting(t, schema.Fields())
	case kind == "array" && t.Kind == types.Array, kind == "map" && t.Key != nil && t.Key.IsText():
		element, err := writingOf(t.Element, schema.Element())
		return func(dst []byte, v types.Value) ([]byte, error) { return appendBlock(dst, t, v, element) }, err
	}
	scalar := scalarOf(t, schema)
	if scalar == nil {
		return nil, unfit(t, schema)
	}
	return func(dst []byte, v types.Value) ([]byte, error) {
		s, err := scalar(v)
		if err != nil {
			return dst, err
		}
		return schema.Append(dst, s)
	}, nil
}

func recordWriting(row *types.Type, fields []avrobind.Field) (_ writing, err error) {
	names, places, writings := row.FieldNames(), make([]int, len(fields)), make([]writing, len(fields))
	for i, f := range fields {
		places[i] = slices.Index(names, f.Name)
		switch {
		case places[i] >= 0:
			writings[i], err = writingOf(row.Fields[places[i]].Type, f.Type)
		case f.Default == nil:
			err = errNoColumn
		}
		if err != nil {
			return nil, format.InField(f.Name, err)
		}
	}
	for i, name := range names {
		if !slices.Contains(places, i) {
			return nil, format.InField(name, errNoField)
		}
	}
	return func(dst []byte, v types.Value) (_ []byte, err error) {
		for i, place := range places {
			if place < 0 {
				dst = append(dst, fields[i].Default...)
				continue
			}
			dst, err = writings[i](dst, row.Field(v, place))
			if err != nil {
				return dst, format.InField(fields[i].Name, err)
			}
		}
		return dst, nil
	}, nil
}

var errNullKey = errors.New("a map has a key that is NULL, which Avro does not allow")

// appendBlock writes an array or a map as one block, as Java's writer does.
func appendBlock(dst []byte, t *types.Type, v types.Value, element writing) (_ []byte, err error) {
	var keys, elements types.List
	if t.Kind == types.Array {
		elements = t.Elements(v)
	} else {
		keys, elements = t.Entries(v)
	}
	if elements.Len() > 0 {
		dst = binary.AppendVarint(dst, int64(elements.Len()))
	}
	for i := range elements.Len() {
		if t.Kind != types.Array {
			key := keys.At(i)
			if key.Null {
				return dst, errNullKey
			}
			dst = append(binary.AppendVarint(dst, int64(len(key.S))), key.S...)
		}
		dst, err = element(dst, elements.At(i))
		if err != nil {
			return dst, err
		}
	}
	return append(dst, 0), nil
}

// scalarOf returns nil if the types do not match.
func scalarOf(t *types.Type, schema avrobind.Type) func(types.Value) (avrobind.Scalar, error) {
	c, counts := counters[schema.Logical()]
	switch kind := schema.Kind(); {
	case counts && (c.kind == t.Kind || c.kind == types.TimestampLTZ && t.Kind == types.Timestamp):
		return func(v types.Value) (avrobind.Scalar, error) {
			n, err := c.count(v)
			return avrobind.Scalar{N: n}, err
		}
	case kind == "boolean" && t.Kind == types.Boolean,
		(kind == "int" || kind == "long") && (t.IsInteger() || t.Kind == types.YearMonth || t.Kind == types.DayTime):
		return func(v types.Value) (avrobind.Scalar, error) { return avrobind.Scalar{N: v.N}, nil }
	case (kind == "float" || kind == "double") && t.IsFloat():
		return func(v types.Value) (avrobind.Scalar, error) { return avrobind.Scalar{F: v.Float()}, nil }
	case kind == "string" && t.IsText(), (kind == "bytes" || kind == "fixed") && t.IsBytes():
		return func(v types.Value) (avrobind.Scalar, error) { return avrobind.Scalar{B: []byte(v.S)}, nil }
	case kind == "enum" && t.IsText():
		return func(v types.Value) (avrobind.Scalar, error) { return symbol(schema, v.S) }
	case schema.Logical() == "decimal" && t.Kind == types.Decimal:
		return decimalScalar(t, schema)
	}
	return nil
}

func symbol(enum avrobind.Type, text string) (avrobind.Scalar, error) {
	i := slices.Index(enum.Symbols(), text)
	if i < 0 {
		return avrobind.Scalar{}, fmt.Errorf("%.60q is no symbol of Avro's %v", text, enum)
	}
	return avrobind.Scalar{N: int64(i)}, nil
}

// decimalScalar returns nil for a schema that would round.
func decimalScalar(t *types.Type, schema avrobind.Type) func(types.Value) (avrobind.Scalar, error) {
	precision, scale := schema.Digits()
	if scale < t.Scale {
		return nil
	}
	factor, limit := types.BigPowerOfTen(scale-t.Scale), types.BigPowerOfTen(min(precision, scale+types.MaxDecimalDigits))
	return func(v types.Value) (avrobind.Scalar, error) {
		digits := v.Digits()
		if digits.Mul(digits, factor).CmpAbs(limit) >= 0 {
			return avrobind.Scalar{}, fmt.Errorf("%s has more digits than Avro's %v", t.AppendDecimal(nil, v), schema)
		}
		return avrobind.Scalar{B: twosComplement(digits, schema.Size())}, nil
	}
}

// twosComplement gives the fewest bytes that are at least so many. It changes n.
func twosComplement(n *big.Int, least int) []byte {
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	b := n.FillBytes(make([]byte, max(n.BitLen()/8+1, least)))
	if negative {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return b
}
