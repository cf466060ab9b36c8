package syntax

// An Expr is a *Literal, *Interval, *Name, *Star, *Symbol, *Field, *Call, *Cast or *Subquery.
type Expr interface {
	Node
	expr()
}

// A LiteralKind says how a literal was written.
type LiteralKind int

// The kinds.
const (
	NullLiteral    LiteralKind = iota
	BooleanLiteral             // TRUE, FALSE or UNKNOWN, in upper case
	NumberLiteral              // with its minus sign, if one came just before it
	StringLiteral              // without its quotes and escapes
	BytesLiteral               // the bytes themselves
	DateLiteral
	TimeLiteral
	TimestampLiteral
)

// A Literal is a constant.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// An Interval is INTERVAL 'Text' From TO To. The units are singular and in upper case, and are
// the same if there is only one. A sign before the quotes is moved into the text.
type Interval struct {
	Pos
	Text, From, To string
}

// A Name is one or more, with dots between: a column, perhaps after its table and before its fields.
type Name struct {
	Pos
	Parts []Ident
}

// A Star is * or t.*, as an item of a SELECT, or the argument of a call.
type Star struct {
	Pos
	Qualifier []Ident
}

// A Symbol is keywords that are an argument of a call, in upper case, with single spaces.
type Symbol struct {
	Pos
	Text string
}

// A Field is Expr.Name, where Expr is not a Name.
type Field struct {
	Expr Expr
	Ident
}

// A Call is of a function, an operator or a form with keywords. It is at its name or operator.
//
//	a AND b AND c, OR              AND(a, b, c), however many there are
//	a + b, - * / % ||              +(a, b)
//	a = b, <> < <= > >=            =(a, b); != is <>
//	NOT a, -a, +a                  NOT(a), -(a), +(a)
//	a IS NULL, TRUE, FALSE         "IS NULL"(a); IS UNKNOWN is that too
//	a IS DISTINCT FROM b           "IS DISTINCT FROM"(a, b)
//	a IS JSON OBJECT               "IS JSON"(a, OBJECT); by default VALUE
//	a BETWEEN b AND c              BETWEEN(a, b, c), or "BETWEEN SYMMETRIC"
//	a IN (b, c)                    IN(a, b, c)
//	a LIKE b ESCAPE c              LIKE(a, b, c), or "SIMILAR TO"; c may be missing
//	IS NOT …, NOT IN and the like  NOT(…)
//	CASE WHEN a THEN b ELSE c END  CASE(a, b, c); a missing ELSE is NULL
//	CASE x WHEN a THEN b END       "CASE OF"(x, a, b, NULL); WHEN a, b repeats its result
//	a[b]                           "[]"(a, b)
//	ARRAY[a, b], MAP[k, v], (a, b) ARRAY(a, b), MAP(k, v), ROW(a, b)
//	CURRENT_DATE and the like      CURRENT_DATE()
//	EXTRACT(YEAR FROM a)           EXTRACT(YEAR, a); units are singular
//	FLOOR(a TO HOUR), CEIL         FLOOR(a, HOUR)
//	TIMESTAMPADD(DAY, a, b), …DIFF TIMESTAMPADD(DAY, a, b)
//	TRIM(LEADING a FROM b)         TRIM(LEADING, a, b); by default BOTH and ' '
//	SUBSTRING(a FROM b FOR c)      SUBSTRING(a, b, c)
//	POSITION(a IN b FROM c)        POSITION(a, b, c)
//	OVERLAY(a PLACING b FROM c …)  OVERLAY(a, b, c, …)
//	(a, b) OVERLAPS (c, d)         OVERLAPS(a, b, c, d)
//	JSON_OBJECT(KEY a VALUE b)     JSON_OBJECT(a, b), and so JSON_OBJECTAGG
//
// The clauses of JSON functions follow their arguments, each as a Symbol: "NULL ON EMPTY",
// "ERROR ON ERROR", "EMPTY ARRAY ON EMPTY", "TRUE ON ERROR", "ABSENT ON NULL", "WITHOUT WRAPPER",
// "WITH CONDITIONAL WRAPPER", "WITH UNCONDITIONAL WRAPPER" and the like. "DEFAULT ON EMPTY" and
// "DEFAULT ON ERROR" are followed by their value, and RETURNING by a Cast of NULL to its type.
type Call struct {
	Pos
	// Name is in upper case.
	Name     string
	Args     []Expr
	Distinct bool
	Filter   Expr
	// IgnoreNulls and RespectNulls are set by those words.
	IgnoreNulls, RespectNulls bool
	Over                      *Window
}

// A Window is what follows OVER. Base names one of the WINDOW clause.
type Window struct {
	Pos
	Base        Ident
	PartitionBy []Expr
	OrderBy     []Ordering
	// Frame is ROWS or RANGE, or is empty. It ends at the current row: any other is refused.
	Frame string
	// Preceding is nil if the frame is unbounded. A frame of the current row alone has the number 0.
	Preceding Expr
}

// A Cast is CAST(Expr AS Type), or TRY_CAST.
type Cast struct {
	Pos
	Expr Expr
	Type *TypeName
	Try  bool
}

// A Subquery is a query in an expression: (Query), EXISTS (Query) or Operand IN (Query).
// "= SOME" and "= ANY" are IN, and "<> ALL" is NOT IN.
type Subquery struct {
	Pos
	Exists  bool
	Operand Expr
	// Comparison is that of an ANY, unless it is "=". ALL is the NOT of the opposite ANY.
	Comparison string
	Query      *Query
}

func (*Literal) expr()  {}
func (*Interval) expr() {}
func (*Name) expr()     {}
func (*Star) expr()     {}
func (*Symbol) expr()   {}
func (*Field) expr()    {}
func (*Call) expr()     {}
func (*Cast) expr()     {}
func (*Subquery) expr() {}
