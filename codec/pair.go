package codec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// A Pair is a composite key. Nest pairs for more than two parts.
type Pair[A, B any] struct {
	First  A
	Second B
}

// PairOf returns a codec whose bytes sort by the first part's bytes, then by
// the second's. So all pairs with one First are neighbours in a store's scans.
func PairOf[A, B any](first Codec[A], second Codec[B]) Codec[Pair[A, B]] {
	c := &pairCodec[A, B]{first: first, second: second, firstWidth: variable}
	if fixed, ok := first.(fixedWidth); ok {
		c.firstWidth = fixed.width()
	}
	return c
}

// A first part of fixed width is written as it is. Any other ends with
// 0x00 0x01 and has each of its zeros written as 0x00 0xFF, so that a part
// sorts before every longer part that it begins.
const (
	variable    = -1
	endOfFirst  = 0x01
	escapedZero = 0xFF
)

var errNotPair = errors.New("the bytes are not a pair: were they written with another codec?")

type pairCodec[A, B any] struct {
	first      Codec[A]
	second     Codec[B]
	firstWidth int
}

func (c *pairCodec[A, B]) Append(dst []byte, v Pair[A, B]) ([]byte, error) {
	out, err := c.AppendFirst(dst, v.First)
	if err != nil {
		return dst, err
	}
	if out, err = c.second.Append(out, v.Second); err != nil {
		return dst, fmt.Errorf("second of a pair: %w", err)
	}
	return out, nil
}

// AppendFirst writes the bytes that begin all the pairs with one first part, and no others.
func (c *pairCodec[A, B]) AppendFirst(dst []byte, first A) ([]byte, error) {
	out, err := c.first.Append(dst, first)
	if err != nil {
		return dst, fmt.Errorf("first of a pair: %w", err)
	}
	if c.firstWidth == variable {
		out = append(escapeZeros(out, len(dst)), 0, endOfFirst)
	}
	return out, nil
}

func (c *pairCodec[A, B]) Decode(src []byte) (Pair[A, B], error) {
	head, tail, ok := c.split(src)
	if !ok {
		return Pair[A, B]{}, errNotPair
	}
	first, err := c.first.Decode(head)
	if err != nil {
		return Pair[A, B]{}, fmt.Errorf("first of a pair: %w", err)
	}
	second, err := c.second.Decode(tail)
	if err != nil {
		return Pair[A, B]{}, fmt.Errorf("second of a pair: %w", err)
	}
	return Pair[A, B]{first, second}, nil
}

func (c *pairCodec[A, B]) split(src []byte) (first, second []byte, ok bool) {
	if c.firstWidth != variable {
		if len(src) < c.firstWidth {
			return nil, nil, false
		}
		return src[:c.firstWidth], src[c.firstWidth:], true
	}
	first, second, ok = bytes.Cut(src, []byte{0, endOfFirst})
	if ok && bytes.IndexByte(first, 0) >= 0 {
		first = bytes.ReplaceAll(first, []byte{0, escapedZero}, []byte{0})
	}
	return first, second, ok
}

// escapeZeros escapes buf[from:] in place, working from the back.
func escapeZeros(buf []byte, from int) []byte {
	zeros := bytes.Count(buf[from:], []byte{0})
	read := len(buf) - 1
	buf = slices.Grow(buf, zeros)[:len(buf)+zeros]
	for ; zeros > 0; read-- {
		if buf[read] == 0 {
			buf[read+zeros] = escapedZero
			zeros--
		}
		buf[read+zeros] = buf[read]
	}
	return buf
}
