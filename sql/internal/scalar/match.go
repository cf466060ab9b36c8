package scalar

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/sql/internal/scalar/match"
	"github.com/weirstream/weir/sql/internal/scalar/runes"
	"github.com/weirstream/weir/sql/internal/types"
)

var matchRules = map[string]rule{
	"LIKE":       taking(like(match.Like), aText, aText, optional(aText)),
	"SIMILAR TO": taking(like(match.Similar), aText, aText, optional(aText)),

	"REGEXP": searching(types.BooleanType, func(r *match.Regexp, o *operands) (value, error) {
		return types.BoolValue(r.Matches(o.text(0))), nil
	}),
	"REGEXP_EXTRACT": searching(types.StringType, regexpExtract, optional(anInteger)),
	"REGEXP_SUBSTR":  searching(types.StringType, regexpExtract),
	"REGEXP_INSTR": searching(types.IntType, func(r *match.Regexp, o *operands) (value, error) {
		m, ok := r.Find(o.text(0), 0)
		if !ok {
			return value{}, nil
		}
		return integerValue(runes.Count(o.text(0)[:m.Start]) + 1), nil
	}),
	"REGEXP_COUNT": searching(types.IntType, func(r *match.Regexp, o *operands) (count value, _ error) {
		for range r.All(o.text(0)) {
			count.N++
		}
		return count, nil
	}),
	"REGEXP_EXTRACT_ALL": growing(searching(textArrayType, regexpExtractAll, optional(anInteger))),
	"REGEXP_REPLACE":     growing(searching(types.StringType, regexpReplace, aText)),
	"STR_TO_MAP":         growing(taking(textToMap, aText, optional(aText), optional(aText))),
}

// growing is the rule of a function whose result may be too long.
func growing(check rule) rule {
	return func(c *call) (*Expr, error) {
		c.failsIf(true)
		return check(c)
	}
}

func like(compile func(pattern string, escape rune) (func(string) bool, error)) rule {
	return func(c *call) (*Expr, error) {
		escape := match.NoEscape
		if len(c.args) == 3 {
			given := []rune(c.args[2].Value.S)
			if c.args[2].Op != ConstantOp || len(given) != 1 {
				return nil, errors.New("ESCAPE takes a constant of one character")
			}
			escape = given[0]
		}
		return prepared(c, types.BooleanType, 1,
			func(pattern string) (func(string) bool, error) { return compile(pattern, escape) },
			func(matches func(string) bool, o *operands) (value, error) {
				return types.BoolValue(matches(o.text(0))), nil
			})
	}
}

// searching is the rule of a function of a text, a regular expression, and perhaps more.
func searching(result *types.Type, f func(*match.Regexp, *operands) (value, error), more ...parameter) rule {
	return taking(func(c *call) (*Expr, error) { return prepared(c, result, 1, match.Java, f) }, append([]parameter{aText, aText}, more...)...)
}

func regexpExtract(r *match.Regexp, o *operands) (value, error) {
	m, ok := r.Find(o.text(0), 0)
	if !ok {
		return types.Null, nil
	}
	return textOrNull(m.Group(o.integerOr(2, 0))), nil
}

func regexpExtractAll(r *match.Regexp, o *operands) (value, error) {
	group := o.integerOr(2, 1)
	if group < 0 || group > int64(r.Groups()) {
		return types.Null, nil
	}
	var found []value
	for m := range r.All(o.text(0)) {
		found = append(found, textOrNull(m.Group(group)))
		if slotBytes*len(found) > o.room() {
			return types.Null, errTooLong
		}
	}
	return textArrayType.ArrayValue(found), nil
}

// regexpReplace takes the replacement as it is, as Flink does: $1 is no group.
func regexpReplace(r *match.Regexp, o *operands) (value, error) {
	var replaced []byte
	text, from := o.text(0), 0
	for m := range r.All(text) {
		replaced, from = append(append(replaced, text[from:m.Start]...), o.text(2)...), m.End
		if len(replaced) > o.room() {
			return types.Null, errTooLong
		}
	}
	return ownedText(append(replaced, text[from:]...)), nil
}

var textMapType = types.MapOf(types.StringType, types.StringType)

func textToMap(c *call) (*Expr, error) {
	if len(c.args) == 2 {
		return nil, fmt.Errorf("%s takes both delimiters, or neither", c.name)
	}
	c.supply(1, ",")
	c.supply(2, "=")
	compile, err := prepare(c, 2, match.Java)
	if err != nil {
		return nil, err
	}
	return prepared(c, textMapType, 1, match.Java, func(betweenPairs *match.Regexp, o *operands) (value, error) {
		withinPair, err := compile(o.text(2))
		if err != nil {
			return types.Null, err
		}
		var entries []types.Entry
		for _, pair := range betweenPairs.Split(o.text(0), 0) {
			halves := withinPair.Split(pair, 2)
			entries = append(entries, types.Entry{Key: textValue(halves[0]), Value: textOrNull(halves[len(halves)-1], len(halves) == 2)})
		}
		return textMapType.MapValue(entries), nil
	})
}
