package flatjson

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' && (text[0] == ' ' || text[0] == '\n' || text[0] == '\r' || text[0] == '\t') {
		text = text[1:]
	}
	return text
}

// scalarLength measures the value that begins a text. Like the others here, it returns
// zero to decline.
func scalarLength(text []byte) int {
	switch {
	case len(text) == 0:
		return 0
	case text[0] == '"':
		return stringLength(text)
	case text[0] <= '9':
		return numberLength(text)
	}
	for _, word := range [...]string{"true", "false", "null"} {
		if bytes.HasPrefix(text, []byte(word)) {
			return len(word)
		}
	}
	return 0
}

// stringLength counts the quotes too.
func stringLength(text []byte) int {
	if len(text) == 0 || text[0] != '"' {
		return 0
	}
	const each, highs = 0x0101010101010101, 0x8080808080808080
	i := 1
	for ; i+8 <= len(text); i += 8 {
		// A byte's high bit is set if it is a quote, a backslash or a control character.
		// Borrows can set false ones, but only above the first true one.
		w := binary.LittleEndian.Uint64(text[i:])
		quotes, backslashes, controls := (w^'"'*each)-each, (w^'\\'*each)-each, w-' '*each
		if special := (quotes | backslashes | controls) &^ w & highs; special != 0 {
			i += bits.TrailingZeros64(special) / 8
			break
		}
	}
	for ; i < len(text) && text[i] >= ' ' && text[i] != '\\'; i++ {
		if text[i] == '"' {
			return i + 1
		}
	}
	return 0
}

// numberLength stops before an exponent, which its caller then declines.
func numberLength(text []byte) int {
	whole := 0
	if text[0] == '-' {
		whole++
	}
	point := skipDigits(text, whole)
	if point == whole || text[whole] == '0' && point > whole+1 {
		return 0
	}
	if point < len(text) && text[point] == '.' {
		if end := skipDigits(text, point+1); end > point+1 {
			return end
		}
	}
	return point
}

func skipDigits(text []byte, i int) int {
	for i < len(text) && text[i]-'0' < 10 {
		i++
	}
	return i
}
