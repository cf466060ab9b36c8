// Package syntax reads SQL text, in Flink's dialect, into trees. It knows no names and no types.
package syntax

// A Pos is an offset in the text, in bytes.
type Pos int

// At returns the position, so that a node which embeds one has it.
func (p Pos) At() Pos { return p }

// A Node is a part of a tree.
type Node interface{ At() Pos }

// An Ident is a name, without its backquotes. An empty one is missing.
type Ident struct {
	Pos
	Name string
}

// A Statement is a *CreateTable, *CreateView, *CreateFunction, *Insert, *Set or *Query. Those
// of a statement set are simply in the list.
type Statement interface {
	Node
	statement()
}

// CreateTable has each kind of element in the order written.
type CreateTable struct {
	Pos
	Name        Ident
	IfNotExists bool
	Columns     []ColumnDefinition
	Watermark   *Watermark
	// PrimaryKey is from a constraint of the table or of a column. It was NOT ENFORCED.
	PrimaryKey []Ident
	Options    []Option
}

// A ColumnDefinition is of a physical column, a computed one or one of metadata.
type ColumnDefinition struct {
	Name Ident
	// Type is nil if Computed is not.
	Type     *TypeName
	Computed Expr
	// Metadata is the key after FROM, or else the column's name. It is empty for other columns.
	Metadata string
	Virtual  bool
}

// A Watermark is WATERMARK FOR Column AS Expr.
type Watermark struct {
	Column Ident
	Expr   Expr
}

// An Option is 'Key' = 'Value'.
type Option struct {
	Pos
	Key, Value string
	ValuePos   Pos
}

// CreateView may rename its query's columns.
type CreateView struct {
	Pos
	Name        Ident
	IfNotExists bool
	Columns     []Ident
	Query       *Query
}

// CreateFunction names a class, which only the program can supply.
type CreateFunction struct {
	Pos
	Name  Ident
	Class string
}

// Insert is INSERT INTO Table (Columns) Query.
type Insert struct {
	Pos
	Table   Ident
	Columns []Ident
	Query   *Query
}

// Set is SET 'Key' = 'Value'.
type Set struct{ Option }

func (*CreateTable) statement()    {}
func (*CreateView) statement()     {}
func (*CreateFunction) statement() {}
func (*Insert) statement()         {}
func (*Set) statement()            {}
func (*Query) statement()          {}

// A TypeName is a type as it was written.
type TypeName struct {
	Pos
	// Name is in upper case, and is one of: BOOLEAN, TINYINT, SMALLINT, INT, BIGINT, DECIMAL, FLOAT,
	// DOUBLE, CHAR, VARCHAR, STRING, BINARY, VARBINARY, BYTES, DATE, TIME, TIMESTAMP, TIMESTAMP_LTZ,
	// INTERVAL YEAR TO MONTH, INTERVAL DAY TO SECOND, ARRAY, MAP, MULTISET and ROW. Synonyms become those.
	Name       string
	Parameters []int
	// Parts has the element of an array or a multiset, a map's key and value, or a row's
	// fields, whose names are in Fields.
	Parts   []*TypeName
	Fields  []Ident
	NotNull bool
}
