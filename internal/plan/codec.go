package plan

import (
	"encoding/json"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/argument"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A Codec lets commands and queries use a codec without knowing its type. The zero
// Codec is none.
type Codec struct {
	Encoding encoding.Name
	// Typed is the codec itself.
	Typed  any
	Decode func([]byte) (any, error)
	// Parse encodes a value that is written as an argument.
	Parse func(text string) ([]byte, error)
	// FromJSON encodes a value that is written as encoding/json has it.
	FromJSON func(text []byte) ([]byte, error)
	// speller returns what spells its keys as a home's codecs do, or nil if those are of another type.
	speller func(home []Codec) func([]byte) ([]byte, error)
}

// A Presenter is a codec whose values mean nothing to people as they are, such as a packed row.
type Presenter interface {
	// Present returns encoded bytes as JSON, and Parse encodes what a user has typed.
	Present(src []byte) (json.RawMessage, error)
	Parse(text string) ([]byte, error)
}

// CodecOf hides a codec's type.
func CodecOf[T any](c codec.Codec[T]) Codec {
	hidden := Codec{
		Encoding: encoding.Of(c),
		Typed:    c,
		speller:  spellerOf(c),
		Decode:   func(src []byte) (any, error) { return c.Decode(src) },
		Parse: func(text string) ([]byte, error) {
			value, err := argument.Parse[T](text)
			if err != nil {
				return nil, err
			}
			return c.Append([]byte{}, value)
		},
		FromJSON: func(text []byte) ([]byte, error) {
			var value T
			if err := json.Unmarshal(text, &value); err != nil {
				return nil, err
			}
			return c.Append([]byte{}, value)
		},
	}
	if p, ok := c.(Presenter); ok {
		hidden.Decode, hidden.Parse = func(src []byte) (any, error) { return p.Present(src) }, p.Parse
	}
	return hidden
}
