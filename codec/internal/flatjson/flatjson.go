// Package flatjson reads the commonest kind of record in one pass: an object of numbers,
// booleans and strings without escapes. General parsers take three times as long over it.
//
// It reports no errors. Whatever it does not read exactly as encoding/json would, it
// declines, and a general parser must then judge.
package flatjson

import "bytes"

// A Decoder fills the one struct that it is bound to.
type Decoder struct{ fields []field }

// Decode reads valid UTF-8. If it declines, it may have set some of the fields.
func (d *Decoder) Decode(text []byte) bool {
	if text = skipSpace(text); len(text) == 0 || text[0] != '{' {
		return false
	}
	for next := 0; ; next++ {
		var f *field
		if text = skipSpace(text[1:]); next < len(d.fields) && bytes.HasPrefix(text, d.fields[next].opening) {
			f, text = &d.fields[next], text[len(d.fields[next].opening):]
		} else if f, text = d.find(text); f == nil {
			return false
		}
		text = skipSpace(text)
		n := scalarLength(text)
		if n == 0 || !f.set(text[:n:n]) {
			return false
		}
		if text = skipSpace(text[n:]); len(text) == 0 || text[0] != ',' {
			return len(text) > 0 && text[0] == '}' && len(skipSpace(text[1:])) == 0
		}
	}
}

var unknown = field{set: func([]byte) bool { return true }}

// find reads a key that is not the expected one, and its colon.
func (d *Decoder) find(text []byte) (_ *field, rest []byte) {
	n := stringLength(text)
	if rest = skipSpace(text[n:]); n == 0 || len(rest) == 0 || rest[0] != ':' {
		return nil, nil
	}
	for i := range d.fields {
		if f := &d.fields[i]; bytes.EqualFold(f.opening[:len(f.opening)-1], text[:n]) {
			return f, rest[1:]
		}
	}
	return &unknown, rest[1:]
}
