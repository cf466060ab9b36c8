package syntax

func (p *parser) create() Statement {
	at := p.take().Pos
	p.refuse("CREATE OR REPLACE is not supported: write CREATE, once for each name", "OR", "REPLACE")
	p.accept("TEMPORARY")
	if object := p.peek(0).key; otherObjects[object] != "" {
		p.fail(at, "CREATE %s is not supported: %s", object, otherObjects[object])
	}
	if p.accept("SYSTEM") && !p.sees("FUNCTION") {
		p.expected("FUNCTION")
	}
	object := p.expectOne("TABLE", "VIEW", "FUNCTION")
	ifNotExists := p.accept("IF", "NOT")
	if ifNotExists {
		p.expect("EXISTS")
	}
	name := p.objectName()
	switch object {
	case "TABLE":
		return p.createTable(&CreateTable{Pos: at, Name: name, IfNotExists: ifNotExists})
	case "VIEW":
		return p.createView(&CreateView{Pos: at, Name: name, IfNotExists: ifNotExists})
	}
	return p.createFunction(&CreateFunction{Pos: at, Name: name})
}

func (p *parser) createView(view *CreateView) *CreateView {
	if p.sees("(") {
		view.Columns = p.names()
	}
	p.comment()
	p.expect("AS")
	view.Query = p.query()
	return view
}

func (p *parser) createFunction(function *CreateFunction) *CreateFunction {
	p.expect("AS")
	function.Class = p.stringLiteral("a class")
	if p.accept("LANGUAGE") {
		p.expectOne("JAVA", "SCALA", "PYTHON")
	}
	p.refuse("USING JAR is not supported: "+noModules, "USING")
	return function
}

func (p *parser) comment() {
	if p.accept("COMMENT") {
		p.stringLiteral("a comment")
	}
}

func (p *parser) createTable(table *CreateTable) *CreateTable {
	if p.sees("(") {
		p.open("(")
		for more := true; more; more = p.accept(",") {
			p.tableElement(table)
		}
		if !p.sees(")") {
			p.expected(`"," or ")"`)
		}
		p.close(")")
	}
	p.comment()
	if p.accept("WITH") && !p.accept("(", ")") {
		table.Options = parenthesized(p, p.option)
	}
	if p.sees("LIKE") {
		p.take()
		p.like(table)
	}
	p.refuse("CREATE TABLE … AS SELECT is not supported: create the table with its columns, and then INSERT INTO it", "AS")
	if len(table.Columns) == 0 {
		p.expected("the table's columns, in parentheses after its name")
	}
	if p.tables[table.Name.Name] == nil {
		p.tables[table.Name.Name] = table
	}
	return table
}

func (p *parser) option() Option {
	option := Option{Pos: p.At()}
	option.Key = p.stringLiteral("an option's key")
	p.expect("=")
	option.ValuePos = p.At()
	option.Value = p.stringLiteral("an option's value")
	return option
}

var constraints = setOf("PRIMARY UNIQUE FOREIGN")

func (p *parser) tableElement(table *CreateTable) {
	p.refuse("LIKE stands at the end of CREATE TABLE, after its options", "LIKE")
	// No type is called FOR or KEY, so those tell even if the word before them is misspelt.
	switch second := p.peek(1).key; {
	case second == "FOR":
		p.watermark(table)
	case second == "KEY", p.sees("UNIQUE", "("), p.sees("CONSTRAINT") && constraints[p.peek(2).key]:
		p.primaryKey(table, p.names)
	default:
		p.column(table)
	}
}

func (p *parser) watermark(table *CreateTable) {
	if table.Watermark != nil {
		p.fail(p, "a table can have only one WATERMARK")
	}
	p.refuse("PERIOD FOR SYSTEM_TIME is not supported: a PRIMARY KEY and a WATERMARK make a table versioned", "PERIOD")
	p.expect("WATERMARK", "FOR")
	column := p.name()
	if p.sees(".") {
		p.fail(column, "a WATERMARK cannot be for a nested field: select the field in a computed column, and name that")
	}
	p.expect("AS")
	table.Watermark = &Watermark{column, p.expr()}
}

func (p *parser) primaryKey(table *CreateTable, columns func() []Ident) {
	if p.accept("CONSTRAINT") {
		p.name()
	}
	at := p.At()
	p.refuse("UNIQUE is not supported: declare a PRIMARY KEY … NOT ENFORCED", "UNIQUE")
	p.refuse("FOREIGN KEY is not supported: remove it", "FOREIGN")
	p.expect("PRIMARY", "KEY")
	if table.PrimaryKey != nil {
		p.fail(at, "a table can have only one PRIMARY KEY: for several columns, write PRIMARY KEY (a, b) NOT ENFORCED")
	}
	table.PrimaryKey = columns()
	if !p.accept("NOT") {
		p.fail(at, "a PRIMARY KEY must be followed by NOT ENFORCED, as nothing checks that a topic keeps to it")
	}
	p.expect("ENFORCED")
}

func (p *parser) column(table *CreateTable) {
	column := ColumnDefinition{Name: p.name()}
	if p.accept("AS") {
		column.Computed = p.expr()
	} else {
		column.Type = p.typeName()
		p.metadata(&column)
	}
	p.refuse("DEFAULT is not supported: write COALESCE in a computed column", "DEFAULT")
	if p.sees("CONSTRAINT") || p.sees("PRIMARY") || p.sees("UNIQUE") {
		p.primaryKey(table, func() []Ident { return []Ident{column.Name} })
	}
	p.comment()
	table.Columns = append(table.Columns, column)
}

func (p *parser) metadata(column *ColumnDefinition) {
	if !p.accept("METADATA") {
		return
	}
	column.Metadata = column.Name.Name
	if p.accept("FROM") {
		at := p.At()
		column.Metadata = p.stringLiteral("a key of metadata")
		if column.Metadata == "" {
			p.fail(at, "a key of metadata cannot be empty")
		}
	}
	column.Virtual = p.accept("VIRTUAL")
}
