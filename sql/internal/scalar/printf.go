package scalar

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/scalar/runes"
	"github.com/weirstream/weir/sql/internal/types"
)

// A verb is one of java.util.Formatter's, with the text before it.
type verb struct {
	before, flags          string
	letter                 byte
	argument, width, scale int // the scale is -1 if there is none
}

var verbSyntax = regexp.MustCompile(`^%(?:([1-9]\d{0,3})\$)?([-+0,]*)([1-9]\d{0,3})?(?:\.(\d\d?))?([sdfx%n])`)

func printf(c *call) (*Expr, error) {
	each, zone := typesOf(c.args), time.UTC
	for _, t := range each {
		if holds(t, is(types.TimestampLTZ)) {
			zone = c.zone()
		}
	}
	verbsOf, err := prepare(c, 0, func(format string) ([]verb, error) { return parseVerbs(format, each) })
	if err != nil {
		return nil, err
	}
	c.failsIf(true)
	return c.variadic(types.StringType, 1, func(o *operands) (value, error) {
		verbs, err := verbsOf(o.text(0))
		var text []byte
		for _, v := range verbs {
			text = append(text, v.before...)
			if v.letter != 0 {
				text = append(text, v.padded(v.text(each[v.argument], o.values[v.argument], zone))...)
			}
			if len(text) > o.room() {
				return types.Null, errTooLong
			}
		}
		return ownedText(text), err
	}), nil
}

func parseVerbs(format string, each []*types.Type) (verbs []verb, err error) {
	for next := 1; ; {
		at := strings.IndexByte(format, '%')
		if at < 0 {
			return append(verbs, verb{before: format}), nil
		}
		found := verbSyntax.FindStringSubmatch(format[at:])
		if found == nil {
			return nil, errors.New("only %s, %d, %f, %x, %n and %% are supported, with the flags -+0 and a comma")
		}
		v := verb{before: format[:at], argument: numberOr(found[1], next), flags: found[2], width: numberOr(found[3], 0), scale: numberOr(found[4], -1), letter: found[5][0]}
		switch {
		case v.letter == '%':
			v = verb{before: v.before + "%"}
		case v.letter == 'n':
			v = verb{before: v.before + "\n"}
		case v.argument >= len(each):
			return nil, fmt.Errorf("%s has no argument", found[0])
		case !v.takes(each[v.argument]):
			return nil, fmt.Errorf("%s cannot write %v", found[0], each[v.argument])
		case found[1] == "":
			next++
		}
		verbs, format = append(verbs, v), format[at+len(found[0]):]
	}
}

func numberOr(digits string, otherwise int) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return otherwise
	}
	return n
}

func (v verb) takes(t *types.Type) bool {
	return v.letter == 's' || t.Kind == types.NullKind || t.IsInteger() || v.letter == 'f' && t.IsNumber()
}

func (v verb) text(t *types.Type, arg value, zone *time.Location) string {
	text := string(appendText(nil, t, arg, zone))
	switch {
	case arg.Null, t.Kind == types.Boolean:
		return strings.ToLower(text)
	case v.letter == 's' && v.scale >= 0:
		return runes.Left(text, int64(v.scale))
	case v.letter == 's', t.IsFloat() && !isFinite(arg.Float()):
		return text
	case v.letter == 'x':
		return strconv.FormatUint(uint64(arg.N)&(1<<(8<<(t.Kind-types.TinyInt))-1), 16)
	case v.letter == 'f':
		text = v.fixedPoint(t, arg)
	}
	if strings.Contains(v.flags, ",") {
		whole, _, _ := strings.Cut(text, ".")
		for at := len(whole) - 3; at > 0 && text[at-1] != '-'; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	if strings.Contains(v.flags, "+") && text[0] != '-' {
		return "+" + text
	}
	return text
}

func (v verb) fixedPoint(t *types.Type, arg value) string {
	scale, places := t.Scale, v.scale
	if places < 0 {
		places = 6
	}
	if t.IsFloat() {
		arg.N, scale = shortestDigits(arg.Float())
	}
	digits := bigShifted(dropDigits(arg, max(scale-places, 0), toNearest), max(places-scale, 0))
	text := fmt.Sprintf("%.*d", places+1, digits)
	return strings.TrimSuffix(text[:len(text)-places]+"."+text[len(text)-places:], ".")
}

func (v verb) padded(text string) string {
	missing := max(v.width-int(runes.Count(text)), 0)
	switch digits := strings.TrimLeft(text, "+-"); {
	case strings.Contains(v.flags, "-"):
		return text + strings.Repeat(" ", missing)
	case strings.Contains(v.flags, "0") && v.letter != 's':
		return text[:len(text)-len(digits)] + strings.Repeat("0", missing) + digits
	}
	return strings.Repeat(" ", missing) + text
}
