package avrobind

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"
)

const (
	// maxDepth bounds records within records, and so the stack.
	maxDepth = 10_000
	// Nulls and records take no bytes, so a few bytes can claim any number of them. A value
	// may have this many records and elements, and partsPerByte more for each byte.
	freeParts    = 1 << 16
	partsPerByte = 16
	// blockLength and the sizes in blocks' headers are in the keys of existing stores.
	blockLength = 100
)

var (
	errShort   = errors.New("the value is cut short: was it written with another schema?")
	errDeep    = fmt.Errorf("records are nested more than %d deep", maxDepth)
	errParts   = errors.New("the value claims far more elements than it has bytes")
	errNotUTF8 = errors.New("the string is not UTF-8: make it bytes in the schema")
)

// A scalar is a value of a primitive, an enum or a fixed, in the field that its kind uses.
type scalar struct {
	n int64   // boolean, int, long, and the index of an enum's symbol
	f float64 // float and double
	b []byte  // bytes, string and fixed; it is only lent
}

type input struct {
	rest  []byte
	depth int
	parts int // how many more records and elements there may be
}

func inputOf(src []byte) input { return input{rest: src, parts: freeParts + partsPerByte*len(src)} }

func (in *input) long() (int64, error) {
	n, size := binary.Varint(in.rest)
	switch {
	case size == 0:
		return 0, errShort
	case size < 0:
		return 0, errors.New("a number has more than 64 bits")
	}
	in.rest = in.rest[size:]
	return n, nil
}

func (in *input) take(size int64) ([]byte, error) {
	if size < 0 || size > int64(len(in.rest)) {
		return nil, errShort
	}
	taken := in.rest[:size:size]
	in.rest = in.rest[size:]
	return taken, nil
}

func (in *input) bytes() ([]byte, error) {
	size, err := in.long()
	if err != nil {
		return nil, err
	}
	return in.take(size)
}

// choice reads which of a union's branches or an enum's symbols was written.
func (in *input) choice(n *node) (int64, error) {
	i, err := in.long()
	if err == nil && (i < 0 || i >= int64(len(n.branches)+len(n.symbols))) {
		err = fmt.Errorf("the %v has no choice %d: was the value written with another schema?", n, i)
	}
	return i, err
}

func (in *input) scalar(n *node) (s scalar, err error) {
	switch n.kind {
	case booleanKind:
		s.b, err = in.take(1)
		if err == nil {
			s.n = int64(s.b[0])
		}
		if s.n > 1 {
			err = fmt.Errorf("%d is no boolean", s.n)
		}
	case intKind, longKind:
		s.n, err = in.long()
		if err == nil {
			err = n.checkRange(s.n)
		}
	case floatKind:
		s.b, err = in.take(4)
		if err == nil {
			s.f = float64(math.Float32frombits(binary.LittleEndian.Uint32(s.b)))
		}
	case doubleKind:
		s.b, err = in.take(8)
		if err == nil {
			s.f = math.Float64frombits(binary.LittleEndian.Uint64(s.b))
		}
	case enumKind:
		s.n, err = in.choice(n)
	case fixedKind:
		s.b, err = in.take(int64(n.size))
	default:
		s.b, err = in.bytes()
	}
	return s, err
}

func (n *node) checkRange(i int64) error {
	if n.kind == intKind && i != int64(int32(i)) {
		return fmt.Errorf("%d does not fit Avro's int: make it a long in the schema", i)
	}
	return nil
}

// check reports whether a scalar is a value of the type.
func (n *node) check(s scalar) error {
	switch {
	case n.kind == floatKind && !fitsFloat32(s.f):
		return fmt.Errorf("%v does not fit Avro's float: make it a double in the schema", s.f)
	case n.kind == stringKind && !utf8.Valid(s.b):
		return errNotUTF8
	case n.kind == fixedKind && len(s.b) != n.size:
		return fmt.Errorf("%d bytes do not fit the %v", len(s.b), n)
	}
	return n.checkRange(s.n)
}

func fitsFloat32(f float64) bool { return float64(float32(f)) == f || math.IsNaN(f) }

func appendScalar(dst []byte, n *node, s scalar) ([]byte, error) {
	switch n.kind {
	case booleanKind:
		dst = append(dst, byte(s.n))
	case intKind, longKind, enumKind:
		dst = binary.AppendVarint(dst, s.n)
	case floatKind:
		dst = binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(s.f)))
	case doubleKind:
		dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(s.f))
	case fixedKind:
		dst = append(dst, s.b...)
	default:
		dst = appendSized(dst, s.b)
	}
	return dst, n.check(s)
}

func appendSized[B string | []byte](dst []byte, b B) []byte {
	return append(binary.AppendVarint(dst, int64(len(b))), b...)
}

func appendString(dst []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return dst, errNotUTF8
	}
	return appendSized(dst, s), nil
}

// enter begins a record. Its caller lowers the depth again.
func (in *input) enter() error {
	in.depth++
	in.parts--
	switch {
	case in.depth > maxDepth:
		return errDeep
	case in.parts < 0:
		return errParts
	}
	return nil
}

// elements calls read for each element of an array or a map, with how many its block has left.
func (in *input) elements(read func(left int) error) error {
	for {
		count, err := in.long()
		if count < 0 {
			count = -count
			_, err = in.long() // the size
		}
		switch {
		case err != nil || count == 0:
			return err
		case count < 0 || count > int64(in.parts):
			return errParts
		}
		in.parts -= int(count)
		for left := int(count); left > 0; left-- {
			if err := read(left); err != nil {
				return err
			}
		}
	}
}

func appendElements(dst []byte, length int, element func(dst []byte, i int) ([]byte, error)) (_ []byte, err error) {
	for first := 0; first < length; first += blockLength {
		start, count := len(dst), min(blockLength, length-first)
		for i := range count {
			dst, err = element(dst, first+i)
			if err != nil {
				return dst, err
			}
		}
		var room [2 * binary.MaxVarintLen64]byte
		header := binary.AppendVarint(room[:0], int64(count))
		if size := len(dst) - start; size > 0 {
			header = binary.AppendVarint(binary.AppendVarint(room[:0], -int64(count)), int64(size))
		}
		dst = slices.Insert(dst, start, header...)
	}
	return append(dst, 0), nil
}

func (in *input) skip(n *node) (err error) {
	switch n.kind {
	case nullKind:
	case unionKind:
		i, err := in.choice(n)
		if err != nil {
			return err
		}
		return in.skip(n.branches[i])
	case arrayKind:
		return in.elements(func(int) error { return in.skip(n.element) })
	case mapKind:
		return in.elements(func(int) error {
			if _, err := in.bytes(); err != nil {
				return err
			}
			return in.skip(n.element)
		})
	case recordKind:
		err = in.enter()
		for i := 0; i < len(n.fields) && err == nil; i++ {
			err = in.skip(n.fields[i].node)
		}
		in.depth--
	default:
		_, err = in.scalar(n)
	}
	return err
}
