package codec

import "github.com/weirstream/weir/internal/wire/encoding"

// Named gives a codec of your own a name for its encoding. An app refuses to start over
// data that was stored under another name, so change it whenever the bytes change.
//
// The codecs of this package have theirs: "bytes" for [String] and [Bytes], "int64" for
// [Int64], and so on. One that writes the same bytes may take the same name.
func Named[T any](name string, c Codec[T]) Codec[T] {
	named := &namedCodec[T]{c, encoding.Name{Format: name, Given: true}.Wrapping(encoding.Of(c))}
	if fixed, ok := c.(fixedWidth); ok { // or a pair would write it otherwise
		return struct {
			*namedCodec[T]
			fixedWidth
		}{named, fixed}
	}
	return named
}

type namedCodec[T any] struct {
	Codec[T]
	name encoding.Name
}

func (c *namedCodec[T]) Encoding() encoding.Name { return c.name }

func (noneCodec) Encoding() encoding.Name         { return encoding.Compose("none") }
func (stringCodec) Encoding() encoding.Name       { return encoding.Compose("bytes") }
func (bytesCodec) Encoding() encoding.Name        { return encoding.Compose("bytes") }
func (int32Codec) Encoding() encoding.Name        { return encoding.Compose("int32") }
func (int64Codec) Encoding() encoding.Name        { return encoding.Compose("int64") }
func (uint64Codec) Encoding() encoding.Name       { return encoding.Compose("uint64") }
func (float64Codec) Encoding() encoding.Name      { return encoding.Compose("float64") }
func (orderedInt64Codec) Encoding() encoding.Name { return encoding.Compose("ordered-int64") }
func (varintCodec) Encoding() encoding.Name       { return encoding.Compose("varint") }
func (c *jsonCodec[T]) Encoding() encoding.Name   { return c.name() }

func (c *pairCodec[A, B]) Encoding() encoding.Name {
	format := "pair"
	if c.firstWidth == variable {
		format = "delimited-pair"
	}
	return encoding.Compose(format, encoding.Of(c.first), encoding.Of(c.second)).CutBy(func(whole []byte) [][]byte {
		first, second, _ := c.split(whole)
		return [][]byte{first, second}
	})
}
