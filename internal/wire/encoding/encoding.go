// Package encoding names the ways in which codecs write bytes, so that the manifest can
// tell whether one version of an app can read what another has stored.
package encoding

import (
	"reflect"
	"slices"
	"strings"
)

// A Name describes an encoding. The zero Name is one that was never recorded.
type Name struct {
	Format string `json:"format,omitempty"`
	// Field is the name of a part of an object.
	Field string `json:"field,omitempty"`
	// Spelling has what changes the bytes that are written, and not how they are read.
	Spelling string `json:"spelling,omitempty"`
	Parts    []Name `json:"parts,omitempty"`
	// Nilable says that a field can show that it is missing.
	Nilable bool `json:"-"`
	// Given says that the user chose the name.
	Given bool `json:"-"`
	Loss  Loss `json:"-"`
	// Dialects is nil if the format has but one.
	Dialects Dialects `json:"-"`

	respells bool
	wrapped  *Name
	cut      func([]byte) [][]byte
}

const (
	unnamed = "unnamed"
	object  = "object"
)

// Compose returns the name of a format that holds others.
func Compose(format string, parts ...Name) Name { return Name{Format: format, Parts: parts} }

// A Codec is codec.Codec, which imports this package.
type Codec[T any] interface {
	Append(dst []byte, v T) ([]byte, error)
	Decode(src []byte) (T, error)
}

// Of returns a codec's name. One that gives none is known only by its kind of value.
func Of[T any](c Codec[T]) Name {
	if named, ok := c.(interface{ Encoding() Name }); ok {
		return named.Encoding()
	}
	return Compose(unnamed, Compose(reflect.TypeFor[T]().Kind().String()))
}

// Attach returns a codec with a name.
func Attach[T any](name Name, c Codec[T]) Codec[T] { return &attached[T]{c, name} }

type attached[T any] struct {
	Codec[T]
	name Name
}

func (a *attached[T]) Encoding() Name { return a.name }

// Writes reports whether the encoding gives the very bytes that another did, as a key's must.
func (n Name) Writes(stored Name) bool {
	return n.adopts(stored) || n.Format == stored.Format && n.Spelling == stored.Spelling &&
		slices.EqualFunc(n.Parts, stored.Parts, func(a, b Name) bool { return a.Field == b.Field && a.Writes(b) })
}

// Reads reports whether the encoding understands what another wrote. Its objects may gain
// fields or lose them. Both at once may be a renaming or a move, which would read as zero.
func (n Name) Reads(stored Name) bool {
	var d difference
	d.add(n, stored)
	return !d.clashes && (!d.gains || !d.loses)
}

// Requires returns a field of a JSON object that another lacks, and that cannot be nil.
func (n Name) Requires(stored Name) string {
	if len(n.Parts) != 1 || len(stored.Parts) != 1 {
		return ""
	}
	for _, field := range n.Parts[0].Parts {
		if field.Field != "" && !field.Nilable && indexOf(stored.Parts[0].Parts, field) < 0 {
			return field.Field
		}
	}
	return ""
}

func indexOf(fields []Name, field Name) int {
	return slices.IndexFunc(fields, func(other Name) bool { return strings.EqualFold(other.Field, field.Field) })
}

type difference struct{ clashes, gains, loses bool }

func (d *difference) add(n, stored Name) {
	switch {
	case n.adopts(stored):
	case n.Format != stored.Format, n.Format != object && len(n.Parts) != len(stored.Parts):
		d.clashes = true
	case n.Format == object:
		d.addFields(n.Parts, stored.Parts)
	default:
		for i, part := range n.Parts {
			d.add(part, stored.Parts[i])
		}
	}
}

func (d *difference) addFields(fields, stored []Name) {
	shared := 0
	for _, field := range fields {
		if i := indexOf(stored, field); i >= 0 {
			d.add(field, stored[i])
			shared++
		}
	}
	d.gains, d.loses = d.gains || shared < len(fields), d.loses || shared < len(stored)
}

// adopts lets data take the first name that it meets.
func (n Name) adopts(stored Name) bool {
	return stored.Format == "" || stored.Format == unnamed && n.Given
}

// Outline is the name without the fields of its objects. Encodings that read each other
// have one outline.
func (n Name) Outline() string { return n.show(false) }

func (n Name) String() string { return n.show(true) }

func (n Name) show(fields bool) string {
	if len(n.Parts) == 0 || n.Format == object && !fields {
		return n.Format
	}
	parts := make([]string, len(n.Parts))
	for i, part := range n.Parts {
		parts[i] = strings.TrimSpace(part.Field + " " + part.show(fields))
		if fields && part.Spelling != "" {
			parts[i] += " " + part.Spelling
		}
	}
	return n.Format + "(" + strings.Join(parts, ", ") + ")"
}
