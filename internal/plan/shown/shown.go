// Package shown lets people see through an operator's own layouts to the keys and values in
// them. It changes only how a [plan.Codec] decodes for commands and queries, so records pay nothing.
package shown

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
)

// Value returns what to write as JSON for a value: the value itself, unless its codec is a [plan.Presenter].
func Value[T any](c codec.Codec[T], value T) any {
	if _, presents := c.(plan.Presenter); !presents {
		return value
	}
	encoded, err := c.Append(nil, value)
	if err != nil {
		return nil
	}
	return Encoded(c, encoded)
}

// Encoded is Value for one that is still encoded.
func Encoded[T any](c codec.Codec[T], encoded []byte) any {
	value, err := plan.CodecOf(c).Decode(encoded)
	if err != nil {
		return Opaque(encoded)
	}
	return value
}

// Opaque bytes are written in hex, even if they happen to be text.
type Opaque []byte

// MarshalJSON writes {"hex":"…"}.
func (o Opaque) MarshalJSON() ([]byte, error) {
	return fmt.Appendf(nil, `{"hex":"%x"}`, []byte(o)), nil
}

// As has a codec give something else in place of each T that it decodes.
func As[T any](c *plan.Codec, show func(T) any) {
	decode := c.Decode
	if decode == nil {
		return
	}
	c.Decode = func(src []byte) (any, error) {
		decoded, err := decode(src)
		if value, is := decoded.(T); is && err == nil {
			return show(value), nil
		}
		return decoded, err
	}
}

// A Timed key is that of one among several entries of a record's key. Its time is in Unix milliseconds.
type Timed struct {
	Key  any   `json:"key"`
	Time int64 `json:"time"`
}

// OnlyListed is for a store that has several entries for each key.
func OnlyListed(s *plan.Store) {
	s.Keys.Parse = func(string) ([]byte, error) {
		return nil, errors.New("it has several entries for each, so it can only be listed whole: give no key")
	}
}
