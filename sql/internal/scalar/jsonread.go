package scalar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/scalar/jsonpath"
	"github.com/weirstream/weir/sql/internal/types"
)

var jsonReadRules = map[string]rule{
	"IS JSON":     taking(isJSON, aText),
	"JSON_EXISTS": taking(jsonExists, aText, aText),
	"JSON_VALUE":  taking(jsonValue, aText, aText, repeated(aValue)),
	"JSON_QUERY":  taking(jsonQuery, aText, aText, optional(aValue)),
	"JSON_UNQUOTE": total(givesText, func(o *operands) value {
		if n, ok := jsonpath.Parse(o.text(0)); ok && n.Kind() == jsonpath.String {
			return textValue(n.Text())
		}
		return o.values[0]
	}, aText),
}

var (
	errNotJSON   = errors.New("the text is not JSON")
	errNoValue   = errors.New("there is no value at the path")
	errNotScalar = errors.New("the value at the path is an object or an array: use JSON_QUERY")
	errNotNested = errors.New("the value at the path is neither an object nor an array: use JSON_VALUE")
)

func isJSON(c *call) (*Expr, error) {
	sort := c.word()
	return c.withNulls(types.BooleanType, func(o *operands) (value, error) {
		n, ok := jsonpath.Parse(o.text(0))
		switch {
		case ok && sort == "OBJECT":
			ok = n.Kind() == jsonpath.Object
		case ok && sort == "ARRAY":
			ok = n.Kind() == jsonpath.Array
		case ok && sort == "SCALAR":
			ok = !n.IsNested()
		}
		return types.BoolValue(ok), nil
	}), nil
}

// A search is a call that looks in a text, by a path. It ends with a value, or empty, or in an error. What
// a strict path takes for an error, such as a missing key, a JSON null or broken JSON, a lax one takes for empty.
type search struct {
	pathOf           func(string) (*jsonpath.Path, error)
	onEmpty, onError fallback
}

// A fallback is what a clause such as NULL ON EMPTY gives.
type fallback func(o *operands, cause error) (value, error)

func always(v value) fallback { return func(*operands, error) (value, error) { return v, nil } }

// newSearch reads the clauses, which may name constants of the function's own, and returns the type of RETURNING.
func newSearch(c *call, result *types.Type, constants func(*types.Type) map[string]value) (*search, *types.Type, error) {
	pathOf, err := prepare(c, 1, jsonpath.Compile)
	if err != nil {
		return nil, nil, err
	}
	s, next := &search{pathOf, always(types.Null), always(types.Null)}, 2
	for _, clause := range c.words {
		what, when, _ := strings.Cut(clause, " ON ")
		at, then := next, &s.onError
		if when == "EMPTY" {
			then = &s.onEmpty
		}
		switch constant, known := constants(result)[what]; {
		case what == "RETURNING" && at < len(c.args):
			result, next = c.args[at].Type, at+1
		case what == "DEFAULT" && at < len(c.args):
			c.args[at], err = castDefault(c.Scope, c.args[at], result)
			*then, next = func(o *operands, _ error) (value, error) { return o.values[at], nil }, at+1
		case what == "ERROR":
			c.failsIf(true)
			*then = func(_ *operands, cause error) (value, error) { return types.Null, cause }
		case known:
			*then = always(constant)
		case c.name != "JSON_QUERY" || !strings.HasSuffix(clause, "WRAPPER"):
			err = fmt.Errorf("%s cannot take %s here", c.name, clause)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	if next != len(c.args) {
		return nil, nil, c.refuse("(text, path), and then its clauses")
	}
	return s, result, nil
}

// castDefault writes a boolean as JSON has it.
func castDefault(s *Scope, e *Expr, to *types.Type) (*Expr, error) {
	cast, err := s.Cast(e, to)
	if err != nil || e.Type.Kind != types.Boolean || !to.IsText() {
		return cast, err
	}
	return textRules["LOWER"](s.call("LOWER", cast))
}

// A miss is why a search gave no value. Its clauses decide what follows.
type miss struct{ error }

// body returns one that hands what is found to a function, which may yet return a miss.
func (s *search) body(use func(found []jsonpath.Node, many bool, o *operands) (value, error)) body {
	return func(o *operands) (value, error) {
		path, err := s.pathOf(o.text(1))
		if err != nil {
			return types.Null, err
		}
		found, err := find(path, o.text(0))
		if err == nil {
			var v value
			v, err = use(found, path.Many, o)
			if err == nil {
				return v, nil
			}
		}
		switch missed := (miss{}); {
		case !errors.As(err, &missed):
			return types.Null, err
		case path.Lax:
			return s.onEmpty(o, err)
		}
		return s.onError(o, err)
	}
}

func find(path *jsonpath.Path, text string) ([]jsonpath.Node, error) {
	root, ok := jsonpath.Parse(text)
	if !ok {
		return nil, miss{errNotJSON}
	}
	found, ok, err := path.Find(root)
	switch {
	case err != nil:
		return nil, miss{err}
	case !ok || !path.Many && found[0].Kind() == jsonpath.Null:
		return nil, miss{errNoValue}
	}
	return found, nil
}

func jsonExists(c *call) (*Expr, error) {
	s, _, err := newSearch(c, types.BooleanType, func(*types.Type) map[string]value {
		return map[string]value{"TRUE": types.BoolValue(true), "FALSE": types.BoolValue(false), "UNKNOWN": types.Null}
	})
	if err != nil {
		return nil, err
	}
	s.onEmpty = always(types.BoolValue(false))
	if len(c.words) == 0 {
		s.onError = s.onEmpty
	}
	return c.strict(types.BooleanType, s.body(func([]jsonpath.Node, bool, *operands) (value, error) { return types.BoolValue(true), nil })), nil
}

// jsonValue casts the value's text. If that fails, it is the record's error unless the call says ON ERROR.
func jsonValue(c *call) (*Expr, error) {
	s, result, err := newSearch(c, types.StringType, func(*types.Type) map[string]value { return map[string]value{"NULL": types.Null} })
	if err != nil {
		return nil, err
	}
	convert, ok := caster{call: c}.converter(types.StringType, result)
	if !ok {
		return nil, fmt.Errorf("JSON_VALUE cannot return %v", result)
	}
	handled := slices.ContainsFunc(c.words, func(clause string) bool { return strings.HasSuffix(clause, "ON ERROR") })
	return c.variadic(result, 2, s.body(func(found []jsonpath.Node, many bool, o *operands) (value, error) {
		if many || found[0].IsNested() {
			return types.Null, miss{errNotScalar}
		}
		text := textValue(found[0].Text())
		v, err := convert.apply(text)
		if err == nil {
			return v, nil
		}
		err = fmt.Errorf("%s cannot be cast to %v: %w", formatValue(types.StringType, text), result, err)
		if handled {
			return s.onError(o, err)
		}
		return types.Null, err
	})), nil
}

func jsonQuery(c *call) (*Expr, error) {
	s, result, err := newSearch(c, types.StringType, func(result *types.Type) map[string]value {
		if result.Kind == types.Array {
			return map[string]value{"NULL": types.Null, "EMPTY ARRAY": result.ArrayValue(nil)}
		}
		return map[string]value{"NULL": types.Null, "EMPTY ARRAY": textValue("[]"), "EMPTY OBJECT": textValue("{}")}
	})
	if err != nil {
		return nil, err
	}
	asArray := result.Kind == types.Array && result.Element.IsText()
	if !asArray && !result.IsText() {
		return nil, fmt.Errorf("JSON_QUERY returns STRING or ARRAY<STRING>, not %v", result)
	}
	c.failsIf(true)
	wrapsAll := slices.Contains(c.words, "WITH UNCONDITIONAL WRAPPER")
	wraps := wrapsAll || slices.Contains(c.words, "WITH CONDITIONAL WRAPPER")
	return c.variadic(result, 2, s.body(func(found []jsonpath.Node, many bool, o *operands) (value, error) {
		switch {
		case many && jsonpath.Bytes(found) > o.room(): // values that hold each other are written more than once
			return types.Null, errTooLong
		case many && wrapsAll && asArray:
			return result.ArrayValue([]value{ownedText(jsonpath.AppendArray(nil, found))}), nil
		case many && wrapsAll:
			return ownedText(append(jsonpath.AppendArray([]byte("["), found), ']')), nil
		case many, wrapsAll:
		case found[0].Kind() == jsonpath.Array:
			found = slices.Collect(found[0].Elements())
		case wraps:
		case found[0].Kind() == jsonpath.Object && !asArray:
			return textValue(found[0].Text()), nil
		default:
			return types.Null, miss{errNotNested}
		}
		if !asArray {
			return ownedText(jsonpath.AppendArray(nil, found)), nil
		}
		elements := make([]value, len(found))
		for i, n := range found {
			elements[i] = textOrNull(n.Text(), n.Kind() != jsonpath.Null)
		}
		return result.ArrayValue(elements), nil
	})), nil
}
