package scalar

import (
	"errors"
	"math"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/scalar/runes"
	"github.com/weirstream/weir/sql/internal/types"
)

var errBadOccurrence = errors.New("the occurrence must be at least 1")

var textRules = map[string]rule{
	"||":        taking(concatenate, aValue, aValue),
	"CONCAT":    taking(concatenate, aValue, repeated(aValue)),
	"CONCAT_WS": taking(concatenateWith, aText, repeated(aText)),

	"CHAR_LENGTH": charLength, "CHARACTER_LENGTH": synonym("CHAR_LENGTH", charLength), "LENGTH": synonym("CHAR_LENGTH", charLength),
	"OCTET_LENGTH": total(givesInt, func(o *operands) value { return integerValue(len(o.text(0))) }, aString),

	"UPPER":   mapText(givesFirst, runes.Upper),
	"LOWER":   mapText(givesFirst, runes.Lower),
	"INITCAP": mapText(givesFirst, runes.Capitalize),
	"REVERSE": mapText(givesText, runes.Reverse),

	"TRIM":  trim,
	"BTRIM": trimming(strings.Trim), "LTRIM": trimming(strings.TrimLeft), "RTRIM": trimming(strings.TrimRight),

	"SUBSTRING": substring, "SUBSTR": synonym("SUBSTRING", substring),
	"LEFT":  total(givesPart, func(o *operands) value { return textValue(runes.Left(o.text(0), o.integer(1))) }, aText, anInteger),
	"RIGHT": total(givesPart, func(o *operands) value { return textValue(runes.Right(o.text(0), o.integer(1))) }, aText, anInteger),

	"POSITION": position, "LOCATE": synonym("POSITION", position),
	"INSTR":      taking(instr, aText, aText, optional(anInteger), optional(anInteger)),
	"STARTSWITH": total(givesBoolean, func(o *operands) value { return types.BoolValue(strings.HasPrefix(o.text(0), o.text(1))) }, aString, aString),
	"ENDSWITH":   total(givesBoolean, func(o *operands) value { return types.BoolValue(strings.HasSuffix(o.text(0), o.text(1))) }, aString, aString),

	"REPEAT":  partial(givesText, repeat, aText, anInteger),
	"REPLACE": partial(givesText, replace, aText, aText, aText),
	"LPAD":    partial(givesText, pad(func(text, padding string) string { return padding + text }), aText, anInteger, optional(aText)),
	"RPAD":    partial(givesText, pad(func(text, padding string) string { return text + padding }), aText, anInteger, optional(aText)),
	"OVERLAY": partial(givesBoth, func(o *operands) (value, error) {
		return textValue(runes.Overlay(o.text(0), o.text(1), o.integer(2), o.integerOr(3, runes.Count(o.text(1))))), nil
	}, aText, aText, anInteger, optional(anInteger)),
	"TRANSLATE": taking(func(c *call) (*Expr, error) {
		return c.variadic(types.StringType, 1, func(o *operands) (value, error) {
			return textValue(runes.Translate(o.text(0), o.text(1), o.text(2))), nil
		}), nil
	}, aText, aText, aText),

	"SPLIT":       partial(giving(textArrayType), split, aText, aText),
	"SPLIT_INDEX": splitIndex,
	"ELT":         taking(elt, anInteger, aString, repeated(aString)),
	"PRINTF":      taking(printf, aText, repeated(aValue)),

	"ASCII": total(givesInt, func(o *operands) value {
		for _, first := range o.text(0) {
			return value{N: int64(first)}
		}
		return value{}
	}, aText),
	"CHR": total(givesText, func(o *operands) value {
		if o.integer(0) < 0 {
			return value{}
		}
		return textValue(string(rune(o.integer(0) % 256)))
	}, anInteger),

	"IS_ALPHA": textTest(false, func(s string) bool { return strings.TrimFunc(s, unicode.IsLetter) == "" }),
	"IS_DIGIT": textTest(true, func(s string) bool { return strings.TrimFunc(s, unicode.IsDigit) == "" }),
	"IS_DECIMAL": textTest(true, func(s string) bool {
		_, err := parseFloat(strings.TrimSpace(s), types.DoubleType)
		return err == nil
	}),
}

var (
	textArrayType = types.ArrayOf(types.StringType)

	charLength = total(givesInt, func(o *operands) value { return integerValue(runes.Count(o.text(0))) }, aText)
	position   = total(givesInt, func(o *operands) value {
		return integerValue(runes.Position(o.text(1), o.text(0), o.integerOr(2, 1), 1))
	}, aText, aText, optional(anInteger))
	substring = total(givesPart, func(o *operands) value {
		length := o.integerOr(2, math.MaxInt64)
		return textOrNull(runes.Substring(o.text(0), o.integer(1), length), length >= 0)
	}, aText, anInteger, optional(anInteger))
)

func mapText(result typing, f func(string) string) rule {
	return taking(func(c *call) (*Expr, error) {
		return c.unary(result(c.args), func(v value) (value, error) { return textValue(f(v.S)), nil }), nil
	}, aText)
}

func trim(c *call) (*Expr, error) {
	if len(c.args) == 1 {
		c.args = []*Expr{textConstant(" "), c.args[0]}
	}
	if err := c.take(aText, aText); err != nil {
		return nil, err
	}
	cut := strings.Trim
	switch c.word() {
	case "LEADING":
		cut = strings.TrimLeft
	case "TRAILING":
		cut = strings.TrimRight
	}
	return c.binary(givesPart(c.args[1:]), func(set, text value) (value, error) { return textValue(cut(text.S, set.S)), nil }), nil
}

func trimming(cut func(text, set string) string) rule {
	return total(givesPart, func(o *operands) value { return textValue(cut(o.text(0), o.textOr(1, " "))) }, aText, optional(aText))
}

// instr searches backward from a start that is negative.
func instr(c *call) (*Expr, error) {
	c.failsIf(len(c.args) == 4)
	return c.strict(types.IntType, func(o *operands) (value, error) {
		text, sought, start, nth := o.text(0), o.text(1), max(o.integerOr(2, 1), -math.MaxInt64), o.integerOr(3, 1)
		switch {
		case nth < 1:
			return types.Null, errBadOccurrence
		case start == 0:
			return value{}, nil
		case start > 0:
			return integerValue(runes.Position(text, sought, start, nth)), nil
		}
		fromEnd := runes.Position(runes.Reverse(text), runes.Reverse(sought), -start, nth)
		if fromEnd == 0 {
			return value{}, nil
		}
		return integerValue(runes.Count(text) + 2 - fromEnd - runes.Count(sought)), nil
	}), nil
}

func repeat(o *operands) (value, error) {
	text, count := o.text(0), max(o.integer(1), 0)
	if text == "" {
		return value{}, nil
	}
	if count > int64(o.room()/len(text)) {
		return types.Null, errTooLong
	}
	return textValue(strings.Repeat(text, int(count))), nil
}

func replace(o *operands) (value, error) {
	text, old, replacement := o.text(0), o.text(1), o.text(2)
	if growth := len(replacement) - len(old); growth > 0 && len(text)+growth*strings.Count(text, old) > o.room() {
		return types.Null, errTooLong
	}
	return textValue(strings.ReplaceAll(text, old, replacement)), nil
}

// pad gives NULL for a negative length, or an empty filler.
func pad(attach func(text, padding string) string) body {
	return func(o *operands) (value, error) {
		length, filler := o.integer(1), o.textOr(2, " ")
		if length < 0 || filler == "" {
			return types.Null, nil
		}
		text := runes.Left(o.text(0), length)
		missing, each := length-runes.Count(text), runes.Count(filler)
		if missing/each > int64(o.room()/len(filler)) {
			return types.Null, errTooLong
		}
		return textValue(attach(text, strings.Repeat(filler, int(missing/each))+runes.Left(filler, missing%each))), nil
	}
}

// slotBytes is what an array takes for each text, beside the text itself.
const slotBytes = 4

// split gives the code points for an empty separator.
func split(o *operands) (value, error) {
	count := strings.Count(o.text(0), o.text(1)) + 1
	if slotBytes*count > o.room() {
		return types.Null, errTooLong
	}
	pieces := make([]value, 0, count)
	if o.text(0) != "" {
		for piece := range strings.SplitSeq(o.text(0), o.text(1)) {
			pieces = append(pieces, textValue(piece))
		}
	}
	return textArrayType.ArrayValue(pieces), nil
}

// splitIndex also takes the separator as a character's code.
func splitIndex(c *call) (*Expr, error) {
	if !c.fits(aText, aText, anInteger) && c.fits(aText, anInteger, anInteger) {
		return c.strict(types.StringType, func(o *operands) (value, error) {
			if code := o.integer(1); code < 1 || code > 255 {
				return types.Null, nil
			}
			var room [utf8.UTFMax]byte
			return textOrNull(runes.Piece(o.text(0), string(utf8.AppendRune(room[:0], rune(o.integer(1)))), o.integer(2))), nil
		}), nil
	}
	return total(givesText, func(o *operands) value { return textOrNull(runes.Piece(o.text(0), o.text(1), o.integer(2))) }, aText, aText, anInteger)(c)
}

func elt(c *call) (*Expr, error) {
	result, err := c.unite(func(i int) bool { return i > 0 })
	if err != nil {
		return nil, err
	}
	return c.variadic(result, 1, func(o *operands) (value, error) {
		if i := o.integer(0); i >= 1 && i < int64(len(o.values)) {
			return o.values[i], nil
		}
		return types.Null, nil
	}), nil
}

// textTest is never NULL. It is false for empty text, and has one answer for all numbers.
func textTest(ofNumbers bool, test func(string) bool) rule {
	return taking(func(c *call) (*Expr, error) {
		t := c.args[0].Type
		ofOthers := ofNumbers && (t.IsInteger() || t.IsNumber() && c.name == "IS_DECIMAL")
		return c.withNulls(types.BooleanType, func(o *operands) (value, error) {
			if t.IsText() {
				return types.BoolValue(o.text(0) != "" && test(o.text(0))), nil
			}
			return types.BoolValue(ofOthers && !o.values[0].Null), nil
		}), nil
	}, aValue)
}
