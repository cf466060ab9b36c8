package plan

import (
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
	// speller returns what spells its keys as a home's codecs do, or nil if those are of another type.
	speller func(home []Codec) func([]byte) ([]byte, bool)
}

// CodecOf hides a codec's type.
func CodecOf[T any](c codec.Codec[T]) Codec {
	return Codec{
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
	}
}
