// Package jsonpath finds values in JSON texts.
package jsonpath

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// A Kind is the first byte of a value, or Scalar.
type Kind byte

// The kinds. Numbers and booleans are scalars.
const (
	Object Kind = '{'
	Array  Kind = '['
	String Kind = '"'
	Null   Kind = 'n'
	Scalar Kind = 0
)

// A document is a text and a flat list of its values, each before those inside it, so reading one
// takes one allocation however it nests. An object has its keys and values in turn.
type document struct {
	text   string
	tokens []token
}

type token struct {
	start, end int32 // in the text; an object or an array has only its bracket
	after      int32 // the next token that is not inside this one
}

// A Node is a value in a text.
type Node struct {
	*document
	at int32
}

// Parse reports false if the text is not JSON, or nests more than 10,000 deep.
func Parse(text string) (Node, bool) {
	if !json.Valid([]byte(text)) {
		return Node{}, false
	}
	d := &document{text, make([]token, 0, min(len(text)/8+1, 256))}
	open := make([]int, 0, 16)
	for at := 0; at < len(text); {
		end := at + 1
		switch text[at] {
		case ' ', '\t', '\r', '\n', ',', ':':
			at++
			continue
		case '}', ']':
			d.tokens[open[len(open)-1]].after, open, at = int32(len(d.tokens)), open[:len(open)-1], end
			continue
		case '{', '[':
			open = append(open, len(d.tokens))
		case '"':
			end = stringEnd(text, end)
		default:
			for end < len(text) && text[end] > ' ' && text[end] != ',' && text[end] != ']' && text[end] != '}' {
				end++
			}
		}
		d.tokens, at = append(d.tokens, token{int32(at), int32(end), int32(len(d.tokens) + 1)}), end
	}
	return Node{d, 0}, true
}

func stringEnd(text string, at int) int {
	for ; text[at] != '"'; at++ {
		if text[at] == '\\' {
			at++
		}
	}
	return at + 1
}

func (n Node) raw() string { return n.text[n.tokens[n.at].start:n.tokens[n.at].end] }

// Kind returns the value's.
func (n Node) Kind() Kind {
	switch kind := Kind(n.raw()[0]); kind {
	case Object, Array, String, Null:
		return kind
	default:
		return Scalar
	}
}

// IsNested reports whether the value is an object or an array.
func (n Node) IsNested() bool { return n.Kind() == Object || n.Kind() == Array }

// Text returns a string without its quotes and escapes, and any other value as JSON.
func (n Node) Text() string {
	switch raw := n.raw(); {
	case n.IsNested():
		return string(n.Append(nil))
	case n.Kind() != String:
		return Canonical(raw)
	case !strings.Contains(raw, `\`):
		return raw[1 : len(raw)-1]
	default:
		var text string
		_ = json.Unmarshal([]byte(raw), &text) // it is valid
		return text
	}
}

// Canonical writes a number as Java's BigDecimal does, which differs only where either has an exponent.
func Canonical(scalar string) string {
	const longestNumber = 1000
	if len(scalar) > longestNumber || scalar[0] > '9' || !strings.ContainsAny(scalar, "eE") && !strings.Contains(scalar, "0.000000") {
		return scalar
	}
	number, _, err := apd.NewFromString(scalar)
	if err != nil {
		return scalar
	}
	return number.String()
}

// Elements yields those of an array.
func (n Node) Elements() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for at := n.at + 1; at < n.tokens[n.at].after && yield(Node{n.document, at}); {
			at = n.tokens[at].after
		}
	}
}

func (n Node) members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for at := n.at + 1; at < n.tokens[n.at].after && yield(Node{n.document, at}.Text(), Node{n.document, at + 1}); {
			at = n.tokens[at+1].after
		}
	}
}

// Append writes the value with no spaces and with its keys in order, as Flink does. Of equal keys the last counts.
func (n Node) Append(dst []byte) []byte {
	switch n.Kind() {
	case Array:
		return AppendArray(dst, slices.Collect(n.Elements()))
	case Object:
		members := maps.Collect(n.members())
		dst = append(dst, '{')
		for i, key := range slices.Sorted(maps.Keys(members)) {
			dst = members[key].Append(append(AppendString(Separate(dst, i), key), ':'))
		}
		return append(dst, '}')
	case String:
		return AppendString(dst, n.Text())
	default:
		return append(dst, n.Text()...)
	}
}

// Bytes returns about how long the values are as JSON.
func Bytes(nodes []Node) (total int) {
	for _, n := range nodes {
		first := n.tokens[n.at]
		total += int(n.tokens[first.after-1].end - first.start)
	}
	return total
}

// AppendArray writes values as one.
func AppendArray(dst []byte, elements []Node) []byte {
	dst = append(dst, '[')
	for i, element := range elements {
		dst = element.Append(Separate(dst, i))
	}
	return append(dst, ']')
}

// Separate writes a comma before any item but the first.
func Separate(dst []byte, index int) []byte {
	if index > 0 {
		return append(dst, ',')
	}
	return dst
}

// AppendString writes text in quotes, and escapes only what JSON must.
func AppendString(dst []byte, text string) []byte {
	const escaped, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789ABCDEF"
	dst = append(dst, '"')
	for _, c := range []byte(text) {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte(escaped, c); i >= 0 {
			dst = append(dst, '\\', letters[i])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xF])
		}
	}
	return append(dst, '"')
}
