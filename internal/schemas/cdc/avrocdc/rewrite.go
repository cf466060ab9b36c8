package avrocdc

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/twmb/avro"
)

// maxJSON bounds a value as JSON, where each element of an array repeats its fields' names.
const maxJSON = 64 << 20

var (
	errMalformed = errors.New("the record does not fit its Avro schema")
	errTooLarge  = fmt.Errorf("the record takes more than %d MiB as JSON", maxJSON>>20)
)

// A rewriter turns Avro into JSON. Once it has failed, it reads only zeros.
type rewriter struct {
	src, dst []byte
	err      error
}

func rewrite(schema *avro.SchemaNode, src []byte) ([]byte, error) {
	r := rewriter{src: src, dst: make([]byte, 0, 512+2*len(src))}
	r.value(schema)
	r.require(len(r.src) == 0)
	return r.dst, r.err
}

func (r *rewriter) require(sound bool) bool {
	if !sound && r.err == nil {
		r.src, r.err = nil, errMalformed
	}
	return r.err == nil
}

func (r *rewriter) value(node *avro.SchemaNode) {
	if len(r.dst) > maxJSON {
		r.src, r.err = nil, errTooLarge
	}
	if r.err != nil {
		return
	}
	switch node.Type {
	case "null":
		r.dst = append(r.dst, "null"...)
	case "boolean":
		b := r.fixed(1)
		r.require(b <= 1)
		r.dst = strconv.AppendBool(r.dst, b == 1)
	case "int", "long":
		r.dst = strconv.AppendInt(r.dst, r.long(), 10)
	case "float":
		r.float(float64(math.Float32frombits(uint32(r.fixed(4)))), 32)
	case "double":
		r.float(math.Float64frombits(r.fixed(8)), 64)
	case "string":
		r.dst = appendQuoted(r.dst, r.take(r.long()))
	case "bytes":
		r.bytes(r.long())
	case "fixed":
		r.bytes(int64(node.Size))
	case "enum":
		if i := r.long(); r.require(0 <= i && i < int64(len(node.Symbols))) {
			r.dst = appendQuoted(r.dst, node.Symbols[i])
		}
	case "union":
		if i := r.long(); r.require(0 <= i && i < int64(len(node.Branches))) {
			r.value(&node.Branches[i])
		}
	case "array":
		r.dst = append(r.dst, '[')
		r.blocks(func() { r.value(node.Items) })
		r.close(']')
	case "map":
		r.dst = append(r.dst, '{')
		r.blocks(func() {
			r.dst = append(appendQuoted(r.dst, r.take(r.long())), ':')
			r.value(node.Values)
		})
		r.close('}')
	case "record":
		r.dst = append(r.dst, '{')
		for i := range node.Fields {
			r.dst = append(appendQuoted(r.dst, node.Fields[i].Name), ':')
			r.value(&node.Fields[i].Type)
			r.dst = append(r.dst, ',')
		}
		r.close('}')
	}
}

func (r *rewriter) blocks(item func()) {
	for n := r.long(); n != 0; n = r.long() {
		if n < 0 {
			n = -n
			r.long() // the block's size
		}
		// Each item of a column takes at least a byte.
		for r.require(0 < n && n <= int64(len(r.src))); n > 0 && r.err == nil; n-- {
			item()
			r.dst = append(r.dst, ',')
		}
	}
}

// close takes the place of the last item's comma.
func (r *rewriter) close(bracket byte) {
	r.dst = append(bytes.TrimSuffix(r.dst, []byte{','}), bracket)
}

func (r *rewriter) long() int64 {
	n, size := binary.Varint(r.src)
	if !r.require(size > 0) {
		return 0
	}
	r.src = r.src[size:]
	return n
}

func (r *rewriter) take(n int64) (taken []byte) {
	if r.require(0 <= n && n <= int64(len(r.src))) {
		taken, r.src = r.src[:n], r.src[n:]
	}
	return taken
}

func (r *rewriter) fixed(size int64) uint64 {
	var bits [8]byte
	copy(bits[:], r.take(size))
	return binary.LittleEndian.Uint64(bits[:])
}

func (r *rewriter) bytes(n int64) {
	r.dst = append(base64.StdEncoding.AppendEncode(append(r.dst, '"'), r.take(n)), '"')
}

func (r *rewriter) float(f float64, bits int) {
	switch {
	case math.IsNaN(f):
		r.dst = append(r.dst, `"NaN"`...)
	case math.IsInf(f, 1):
		r.dst = append(r.dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		r.dst = append(r.dst, `"-Infinity"`...)
	default:
		r.dst = strconv.AppendFloat(r.dst, f, 'g', -1, bits)
	}
}

// appendQuoted leaves bytes that are not UTF-8 as they are, for the reader of their column to refuse.
func appendQuoted[S string | []byte](dst []byte, text S) []byte {
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"', c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
