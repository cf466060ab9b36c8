// Package codec turns values into bytes and back. A codec is needed only where
// bytes are: at a topic, a store or a repartition.
package codec

// A Codec encodes and decodes values of one type. It is used from many
// goroutines at once. Nulls never reach it: records carry them as flags.
type Codec[T any] interface {
	// Append adds the encoding of v to dst. For keys, equal values must give
	// equal bytes, and the order of the bytes is the order of a store's scans.
	Append(dst []byte, v T) ([]byte, error)
	// Decode reads one whole value. The result must not share memory with src,
	// which the caller reuses.
	Decode(src []byte) (T, error)
}
