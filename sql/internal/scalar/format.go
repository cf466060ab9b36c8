package scalar

import (
	"fmt"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/scalar/runes"
	"github.com/weirstream/weir/sql/internal/types"
)

// precedences says how tightly each operator binds.
var precedences = map[string]int{
	"OR": 1, "AND": 2, "NOT": 3,
	"IS NULL": 4, "IS TRUE": 4, "IS FALSE": 4, "IS JSON": 4, "IS DISTINCT FROM": 4,
	"=": 4, "<>": 4, "<": 4, "<=": 4, ">": 4, ">=": 4, "IN": 4, "LIKE": 4, "SIMILAR TO": 4,
	"+": 5, "-": 5, "||": 5, "*": 6, "/": 6, "%": 6, FieldOp: 7, "[]": 7,
}

// Format writes the expression as SQL, for people to read. Long constants are cut short.
func (e *Expr) Format(column func(index int) string) string {
	switch e.Op {
	case ColumnOp:
		return column(e.Index)
	case ConstantOp:
		return formatValue(e.Type, e.Value)
	case RetypeOp, rescaleOp:
		return e.Args[0].Format(column)
	}
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = arg.Format(column)
		if inner, outer := arg.precedence(), e.precedence(); inner > 0 && (inner < outer || inner == outer && (i > 0 || e.Op == "-" && len(args) == 1)) {
			args[i] = "(" + args[i] + ")"
		}
	}
	if e.precedence() > 0 {
		return e.formatOperator(args)
	}
	return e.formatCall(args)
}

func (e *Expr) precedence() int {
	if e.Op == RetypeOp || e.Op == rescaleOp {
		return e.Args[0].precedence()
	}
	return precedences[e.Op]
}

func (e *Expr) formatOperator(args []string) string {
	switch {
	case e.Op == FieldOp:
		return args[0] + "." + e.Detail
	case e.Op == "[]":
		return args[0] + "[" + args[1] + "]"
	case e.Op == "IN":
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	case e.Op == "NOT":
		return "NOT " + args[0]
	case e.Op == "-" && len(args) == 1 && strings.HasPrefix(args[0], "-"):
		return "-(" + args[0] + ")"
	case e.Op == "-" && len(args) == 1:
		return "-" + args[0]
	case len(args) == 1:
		return strings.Join(append([]string{args[0], e.Op}, e.words...), " ")
	case len(args) == 3 && (e.Op == "LIKE" || e.Op == "SIMILAR TO"):
		return fmt.Sprintf("%s %s %s ESCAPE %s", args[0], e.Op, args[1], args[2])
	}
	return strings.Join(args, " "+e.Op+" ")
}

func (e *Expr) formatCall(args []string) string {
	list, words := strings.Join(args, ", "), strings.Join(e.words, " ")
	switch {
	case e.Op == "CAST", e.Op == "TRY_CAST":
		return fmt.Sprintf("%s(%s AS %v)", e.Op, list, e.Type)
	case e.Op == "ARRAY", e.Op == "MAP":
		return e.Op + "[" + list + "]"
	case e.Op == "CASE":
		var text strings.Builder
		for ; len(args) > 1; args = args[2:] {
			fmt.Fprintf(&text, " WHEN %s THEN %s", args[0], args[1])
		}
		return "CASE" + text.String() + " ELSE " + args[0] + " END"
	case words == "":
	case e.Op == "JSON_VALUE", e.Op == "JSON_QUERY":
		list = args[0] + ", " + args[1] + e.formatClauses(args[2:])
	case e.Op == "EXTRACT":
		list = words + " FROM " + list
	case e.Op == "TRIM":
		list = words + " " + strings.Join(args, " FROM ")
	case e.Op == "FLOOR", e.Op == "CEIL":
		list += " TO " + words
	case e.Op == "TIMESTAMPADD", e.Op == "TIMESTAMPDIFF":
		list = words + ", " + list
	default:
		list += " " + words
	}
	return e.Op + "(" + list + ")"
}

// formatClauses puts the values of a JSON function's clauses back among their keywords.
func (e *Expr) formatClauses(values []string) (text string) {
	for _, clause := range e.words {
		switch when, isDefault := strings.CutPrefix(clause, "DEFAULT"); {
		case len(values) > 0 && isDefault:
			clause, values = "DEFAULT "+values[0]+when, values[1:]
		case len(values) > 0 && clause == "RETURNING":
			clause, values = clause+" "+e.Type.String(), values[1:]
		}
		text += " " + clause
	}
	return text
}

func formatValue(t *types.Type, v value) string {
	const longest = 80
	short := func(text string) string {
		if start := runes.Left(text, longest); len(start) < len(text) {
			return start + "…"
		}
		return text
	}
	switch {
	case v.Null:
		return "NULL"
	case t.IsText():
		return "'" + strings.ReplaceAll(short(v.S), "'", "''") + "'"
	case t.IsBytes():
		return "x'" + short(fmt.Sprintf("%.*X", longest, v.S)) + "'"
	}
	text := short(string(appendText(nil, t, v, time.UTC)))
	switch {
	case isMoment(t):
		return fmt.Sprintf("%v '%s'", t.Kind, text)
	case isInterval(t):
		return formatInterval(t, v.N, text)
	}
	return text
}

// formatInterval uses the largest unit of which the interval is a whole number.
func formatInterval(t *types.Type, n int64, text string) string {
	for _, name := range [...]string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"} {
		if u := units[name]; u.of.Kind == t.Kind && n%u.size == 0 {
			return fmt.Sprintf("INTERVAL '%d' %s", n/u.size, name)
		}
	}
	return "INTERVAL '" + text + "' DAY TO SECOND"
}
