package codec

import (
	"reflect"

	"github.com/weirstream/weir/internal/wire/encoding"
)

// ReflectedJSON is [JSON] for a type that is made at run time.
func ReflectedJSON(t reflect.Type) Codec[reflect.Value] { return reflectedJSON{newJSONType(t)} }

type reflectedJSON struct{ *jsonType }

func (c reflectedJSON) Encoding() encoding.Name { return c.name() }

func (c reflectedJSON) Append(dst []byte, v reflect.Value) ([]byte, error) { return c.append(dst, v) }

func (c reflectedJSON) Decode(src []byte) (reflect.Value, error) {
	v := reflect.New(c.typ).Elem()
	return v, c.decode(src, v)
}
