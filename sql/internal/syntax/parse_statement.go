package syntax

import "strings"

func (p *parser) script() []Statement {
	var statements []Statement
	for p.peek(0).kind != endToken {
		switch {
		case p.accept(";"):
			continue
		case p.accept("BEGIN"):
			p.expect("STATEMENT", "SET", ";")
			statements = append(statements, p.statementSet()...)
		case p.accept("EXECUTE"):
			statements = append(statements, p.execute()...)
		default:
			statements = append(statements, p.statement())
		}
		if p.peek(0).kind != endToken && !p.accept(";") {
			p.expected(`";" or the statement's next clause`)
		}
	}
	return statements
}

func (p *parser) execute() []Statement {
	p.refuse("EXECUTE PLAN is not supported: "+noJobs, "PLAN")
	switch {
	case p.accept("STATEMENT"):
		p.expect("SET", "BEGIN")
		return p.statementSet()
	case p.sees("INSERT"), p.seesQuery():
		return []Statement{p.statement()}
	}
	p.expected("INSERT, STATEMENT SET or a query")
	return nil
}

func (p *parser) statementSet() []Statement {
	var inserts []Statement
	for p.err == nil && !p.accept("END") {
		switch {
		case p.accept(";"):
		case p.sees("INSERT"):
			inserts = append(inserts, p.insert())
			if !p.sees("END") {
				p.expect(";")
			}
		default:
			p.expected("INSERT or the statement set's END")
		}
	}
	return inserts
}

func (p *parser) statement() Statement {
	switch first := p.peek(0).key; {
	case p.seesQuery():
		return p.query()
	case p.sees("CREATE"):
		return p.create()
	case p.sees("INSERT"):
		return p.insert()
	case p.accept("SET"):
		return p.set()
	case otherStatements[first] != "":
		p.fail(p, "%s is not supported: %s", first, otherStatements[first])
	}
	p.expected("SELECT, CREATE, INSERT or SET")
	return nil
}

func (p *parser) insert() *Insert {
	insert := &Insert{Pos: p.take().Pos}
	p.refuse("INSERT OVERWRITE is not supported, as a topic cannot be overwritten: write INSERT INTO", "OVERWRITE")
	p.expect("INTO")
	insert.Table = p.objectName()
	const noPartition = "PARTITION (…) is not supported: select those values as columns"
	p.refuse(noPartition, "PARTITION")
	if p.sees("(") && p.peek(1).isWord() && !p.peek(0).opensQuery {
		insert.Columns = p.names()
	}
	p.refuse(noPartition, "PARTITION")
	insert.Query = p.query()
	return insert
}

func (p *parser) set() *Set {
	set := &Set{Option{Pos: p.At()}}
	set.Key = p.setting("=", "a setting's key, as in SET 'key' = 'value'")
	p.expect("=")
	set.ValuePos = p.At()
	set.Value = p.setting(";", "a setting's value")
	return set
}

// setting reads a string, or else the text as it stands, up to a symbol or the end of the line.
func (p *parser) setting(stop, what string) string {
	first := p.peek(0)
	if first.kind == stringToken {
		return p.take().text
	}
	end := first.Pos
	for t := first; t.key != stop && t.key != ";" && (t.key != "" || t.kind == numberToken); t = p.peek(0) {
		if gap := p.text[end:t.Pos]; strings.Trim(gap, " \t") != "" {
			break
		}
		end = p.take().end
	}
	if end == first.Pos {
		p.expected(what)
	}
	return p.text[first.Pos:end]
}
