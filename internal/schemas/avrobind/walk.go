package avrobind

import "math/big"

// A Type is one of a schema's, for those who read and write values with no Go type to bind.
// The zero Type is none.
type Type struct{ node *node }

// A Field is one of a record's.
type Field struct {
	Name    string
	Aliases []string
	Type    Type
	// Default is encoded. It is nil if there is none.
	Default []byte
}

// Root returns the top-level type.
func (s *Schema) Root() Type { return Type{s.root} }

// Kind returns a name such as "long" or "record", which is empty for the zero Type.
func (t Type) Kind() string {
	if t.node == nil {
		return ""
	}
	return kindNames[t.node.kind]
}

// Logical returns the logical type, if it has one that is known and in its place.
func (t Type) Logical() string { return t.node.logical }

// Digits returns those of a decimal.
func (t Type) Digits() (precision, scale int) { return t.node.precision, t.node.scale }

// Size returns that of a fixed.
func (t Type) Size() int { return t.node.size }

// Symbols returns those of an enum.
func (t Type) Symbols() []string { return t.node.symbols }

// Element returns the type of an array's elements or a map's values, or else the zero Type.
func (t Type) Element() Type {
	if t.node == nil {
		return t
	}
	return Type{t.node.element}
}

// Branches returns those of a union. Any other type is its own only one.
func (t Type) Branches() (branches []Type) {
	if t.Kind() != "union" {
		return []Type{t}
	}
	for _, n := range t.node.branches {
		branches = append(branches, Type{n})
	}
	return branches
}

// Fields returns those of a record. Any other type has none.
func (t Type) Fields() (fields []Field) {
	if t.node == nil {
		return nil
	}
	for _, f := range t.node.fields {
		field := Field{Name: f.Name, Aliases: f.Aliases, Type: Type{f.node}}
		if f.HasDefault {
			if encoded, err := f.encodedDefault(); err == nil {
				field.Default = append([]byte{}, encoded...)
			}
		}
		fields = append(fields, field)
	}
	return fields
}

func (t Type) String() string { return t.node.String() }

// A Scalar is a value of a primitive, an enum or a fixed, in the field that its kind uses.
type Scalar struct {
	N int64   // boolean, int, long, and the index of an enum's symbol
	F float64 // float and double
	B []byte  // bytes, string and fixed; it is only lent
}

// Append writes a scalar, if it is a value of the type.
func (t Type) Append(dst []byte, s Scalar) ([]byte, error) {
	return appendScalar(dst, t.node, scalar{s.N, s.F, s.B})
}

// Decimal returns the number in the bytes of a decimal or a big-decimal.
func (t Type) Decimal() func(b []byte) (*big.Rat, error) {
	d := decimalOf(t.node)
	return func(b []byte) (*big.Rat, error) {
		r := new(big.Rat)
		return r, d.read(r, b)
	}
}

// An Input reads one value, within the package's limits.
type Input struct{ in input }

// NewInput returns that of some bytes.
func NewInput(src []byte) Input { return Input{inputOf(src)} }

// Scalar reads one.
func (in *Input) Scalar(t Type) (Scalar, error) {
	s, err := in.in.scalar(t.node)
	return Scalar{s.n, s.f, s.b}, err
}

// Branch reads which of a union's follows.
func (in *Input) Branch(union Type) (int64, error) { return in.in.choice(union.node) }

// Key reads that of a map's entry.
func (in *Input) Key() ([]byte, error) { return in.in.bytes() }

// Elements calls read for each of an array's or a map's.
func (in *Input) Elements(read func() error) error {
	return in.in.elements(func(int) error { return read() })
}

// Skip passes over a value.
func (in *Input) Skip(t Type) error { return in.in.skip(t.node) }

// End fails if any bytes are left.
func (in *Input) End() error {
	if len(in.in.rest) > 0 {
		return errTrailing
	}
	return nil
}
