// Package types has SQL's types, their values, and the two ways in which values are packed:
// as rows, which are quick to read, and as keys, which sort.
package types

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A Kind is a type without its parameters.
type Kind uint8

// The kinds. The integers and the floats are in order of width.
const (
	NullKind Kind = iota // that of a bare NULL
	Boolean
	TinyInt
	SmallInt
	Int
	BigInt
	Decimal
	Float
	Double
	Char
	VarChar
	Binary
	VarBinary
	Date
	Time
	Timestamp
	TimestampLTZ
	YearMonth // an interval
	DayTime   // an interval
	Array
	Map
	Multiset
	RowKind
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "CHAR", "VARCHAR", "BINARY", "VARBINARY",
	"DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "INTERVAL YEAR TO MONTH", "INTERVAL DAY TO SECOND", "ARRAY", "MAP", "MULTISET", "ROW",
}

func (k Kind) String() string { return kindNames[k] }

// The bounds of the parameters.
const (
	Unbounded        = math.MaxInt32 // the length of STRING and BYTES
	MaxDecimalDigits = 38
	MaxTimeDigits    = 9
)

// A Type never changes once it is made. Any value may be NULL.
type Type struct {
	Kind Kind
	// Precision is a length, a decimal's digits, or those after a time's seconds.
	Precision, Scale int
	// Key is set for a map, and Element for that and an array. A multiset is a map to INT.
	Key, Element *Type
	Fields       []Field
	// Layout is set for a row.
	Layout *Layout
}

// A Field is one of a row's.
type Field struct {
	Name string
	Type *Type
	// NotNull is a constraint, which holds where rows are read and written. It is no part of the type.
	NotNull bool
}

// The types with no parameters.
var (
	NullType      = &Type{Kind: NullKind}
	BooleanType   = &Type{Kind: Boolean}
	TinyIntType   = &Type{Kind: TinyInt}
	SmallIntType  = &Type{Kind: SmallInt}
	IntType       = &Type{Kind: Int}
	BigIntType    = &Type{Kind: BigInt}
	FloatType     = &Type{Kind: Float}
	DoubleType    = &Type{Kind: Double}
	StringType    = Sized(VarChar, Unbounded)
	BytesType     = Sized(VarBinary, Unbounded)
	DateType      = &Type{Kind: Date}
	YearMonthType = &Type{Kind: YearMonth}
	DayTimeType   = &Type{Kind: DayTime}
)

// Sized returns a type of text, bytes or time.
func Sized(kind Kind, precision int) *Type { return &Type{Kind: kind, Precision: precision} }

// DecimalOf returns DECIMAL(precision, scale).
func DecimalOf(precision, scale int) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ArrayOf returns ARRAY<element>.
func ArrayOf(element *Type) *Type { return &Type{Kind: Array, Element: element} }

// MapOf returns MAP<key, value>.
func MapOf(key, value *Type) *Type { return &Type{Kind: Map, Key: key, Element: value} }

// MultisetOf returns MULTISET<element>.
func MultisetOf(element *Type) *Type { return &Type{Kind: Multiset, Key: element, Element: IntType} }

// RowOf returns ROW<fields>.
func RowOf(fields ...Field) *Type {
	t := &Type{Kind: RowKind, Fields: fields}
	t.Layout = newLayout(t.FieldTypes())
	return t
}

// FieldTypes returns those of a row.
func (t *Type) FieldTypes() []*Type {
	each := make([]*Type, len(t.Fields))
	for i, f := range t.Fields {
		each[i] = f.Type
	}
	return each
}

// FieldNames returns those of a row.
func (t *Type) FieldNames() []string {
	each := make([]string, len(t.Fields))
	for i, f := range t.Fields {
		each[i] = f.Name
	}
	return each
}

// IsInteger reports whether the type is from TINYINT to BIGINT.
func (t *Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= BigInt }

// IsFloat reports whether it is FLOAT or DOUBLE.
func (t *Type) IsFloat() bool { return t.Kind == Float || t.Kind == Double }

// IsNumber reports whether it is an integer, a decimal or a float.
func (t *Type) IsNumber() bool { return t.Kind >= TinyInt && t.Kind <= Double }

// IsText reports whether it is CHAR or VARCHAR.
func (t *Type) IsText() bool { return t.Kind == Char || t.Kind == VarChar }

// IsBytes reports whether it is BINARY or VARBINARY.
func (t *Type) IsBytes() bool { return t.Kind == Binary || t.Kind == VarBinary }

// IsTimestamp reports whether it is one, with a zone or without.
func (t *Type) IsTimestamp() bool { return t.Kind == Timestamp || t.Kind == TimestampLTZ }

// IsComposite reports whether its values hold others.
func (t *Type) IsComposite() bool { return t.Kind >= Array }

// Holds reports whether an integer type has a number.
func (t *Type) Holds(n int64) bool {
	unused := 64 - 8<<(t.Kind-TinyInt)
	return n<<unused>>unused == n
}

// Equal reports whether two types are one, with the names of their fields.
func (t *Type) Equal(other *Type) bool {
	if t == nil || other == nil || t == other {
		return t == other
	}
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale && t.Key.Equal(other.Key) && t.Element.Equal(other.Element) &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String spells the type as CREATE TABLE takes it.
func (t *Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case Char, VarChar, Binary, VarBinary, Time, Timestamp, TimestampLTZ:
		switch {
		case t.Precision != Unbounded:
			return fmt.Sprintf("%v(%d)", t.Kind, t.Precision)
		case t.IsText():
			return "STRING"
		}
		return "BYTES"
	case Array:
		return fmt.Sprintf("ARRAY<%v>", t.Element)
	case Multiset:
		return fmt.Sprintf("MULTISET<%v>", t.Key)
	case Map:
		return fmt.Sprintf("MAP<%v, %v>", t.Key, t.Element)
	case RowKind:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = "`" + strings.ReplaceAll(f.Name, "`", "``") + "` " + f.Type.String()
		}
		return "ROW<" + strings.Join(fields, ", ") + ">"
	default:
		return t.Kind.String()
	}
}
