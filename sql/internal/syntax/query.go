package syntax

// A Query is a body, with what may come before and after it.
type Query struct {
	Pos
	With    []NamedQuery
	Body    Body
	OrderBy []Ordering
	// Limit and Offset are nil if there are none. FETCH FIRST is a limit.
	Limit, Offset Expr
}

// A NamedQuery is one of a WITH.
type NamedQuery struct {
	Name    Ident
	Columns []Ident
	Query   *Query
}

// A Body is a *Select, *SetOperation, *Values, or a *Query in parentheses. TABLE t is SELECT * FROM t.
type Body interface {
	Node
	body()
}

// A Select has nil for each clause that it lacks.
type Select struct {
	Pos
	Distinct bool
	Items    []Item
	// From has tables that are separated by commas as cross joins.
	From  Table
	Where Expr
	// GroupBy may hold Calls of ROLLUP, CUBE and "GROUPING SETS". A list in parentheses is a
	// Call of ROW, and so is the empty one.
	GroupBy []Expr
	Having  Expr
	Windows []NamedWindow
	Qualify Expr
}

// An Item is one of a SELECT. Its expression may be a *Star.
type Item struct {
	Expr  Expr
	Alias Ident
}

// A NamedWindow is one of a WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window *Window
}

// A SetOperation is at its operator: UNION, INTERSECT or EXCEPT.
type SetOperation struct {
	Pos
	Operator    string
	All         bool
	Left, Right Body
}

// Values is VALUES (…), (…).
type Values struct {
	Pos
	Rows [][]Expr
}

func (*Query) body()        {}
func (*Select) body()       {}
func (*SetOperation) body() {}
func (*Values) body()       {}

// An Ordering is one of an ORDER BY.
type Ordering struct {
	Expr                  Expr
	Descending            bool
	NullsFirst, NullsLast bool
}

// A Table is a *Named, *Derived, *Windowing, *Unnest or *Join.
type Table interface {
	Node
	table()
}

// An Alias is AS Name (Columns).
type Alias struct {
	Name    Ident
	Columns []Ident
}

// Named is a table, a view or a query of a WITH.
type Named struct {
	Ident
	// AsOf is what follows FOR SYSTEM_TIME AS OF.
	AsOf  Expr
	Alias Alias
}

// Derived is a query in parentheses.
type Derived struct {
	Pos
	Query *Query
	Alias Alias
	// Lateral lets it use the columns of the tables before it.
	Lateral bool
}

// Windowing is a call of TUMBLE, HOP, CUMULATE or SESSION, within TABLE(…) or not.
type Windowing struct {
	Pos
	Function string
	// Input is a *Named or a *Derived.
	Input       Table
	PartitionBy []Ident
	Time        Ident
	// Intervals are in the order of the parameters, even if they were given by name.
	Intervals []Expr
	Alias     Alias
}

// Unnest is UNNEST(Expr), after LATERAL or not.
type Unnest struct {
	Pos
	Expr       Expr
	Ordinality bool
	Alias      Alias
}

// A Join is at its first keyword or its comma.
type Join struct {
	Pos
	// Kind is INNER, LEFT, RIGHT or FULL. A cross join is INNER with no condition.
	Kind        string
	Left, Right Table
	On          Expr
	Using       []Ident
	Natural     bool
}

func (*Named) table()     {}
func (*Derived) table()   {}
func (*Windowing) table() {}
func (*Unnest) table()    {}
func (*Join) table()      {}
