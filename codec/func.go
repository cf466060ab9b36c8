package codec

// None is for a key or value that carries nothing. It writes no bytes, and
// ignores any that it reads.
var None Codec[struct{}] = noneCodec{}

type noneCodec struct{}

func (noneCodec) width() int                                    { return 0 }
func (noneCodec) Append(dst []byte, _ struct{}) ([]byte, error) { return dst, nil }
func (noneCodec) Decode([]byte) (struct{}, error)               { return struct{}{}, nil }

// Func makes a codec from two functions, which must keep the promises of
// [Codec]'s methods.
func Func[T any](appendTo func(dst []byte, v T) ([]byte, error), decode func(src []byte) (T, error)) Codec[T] {
	return &funcCodec[T]{appendTo, decode}
}

type funcCodec[T any] struct {
	appendTo func([]byte, T) ([]byte, error)
	decode   func([]byte) (T, error)
}

func (c *funcCodec[T]) Append(dst []byte, v T) ([]byte, error) { return c.appendTo(dst, v) }
func (c *funcCodec[T]) Decode(src []byte) (T, error)           { return c.decode(src) }
