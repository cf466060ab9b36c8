package wire

import "encoding/binary"

// AppendVarints appends each number as a varint.
func AppendVarints(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// CutVarints undoes AppendVarints, and returns what follows.
func CutVarints(src []byte, numbers ...*int64) (rest []byte, _ error) {
	for _, into := range numbers {
		n, width := binary.Varint(src)
		if width <= 0 {
			return nil, ErrMalformed
		}
		*into, src = n, src[width:]
	}
	return src, nil
}
