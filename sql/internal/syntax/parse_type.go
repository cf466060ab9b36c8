package syntax

import (
	"maps"
	"slices"
	"strconv"
)

// typeNames maps the first word of a type to its TypeName.Name.
var typeNames = func() map[string]string {
	names := map[string]string{"INTEGER": "INT", "DEC": "DECIMAL", "NUMERIC": "DECIMAL", "REAL": "FLOAT", "CHARACTER": "CHAR"}
	for name := range setOf(`BOOLEAN TINYINT SMALLINT INT BIGINT DECIMAL FLOAT DOUBLE CHAR VARCHAR STRING BINARY VARBINARY BYTES
		DATE TIME TIMESTAMP TIMESTAMP_LTZ INTERVAL ARRAY MAP MULTISET ROW`) {
		names[name] = name
	}
	return names
}()

// otherTypes has what to write for those of Flink and of other dialects that Weir lacks.
var otherTypes = map[string]string{
	"RAW": "BYTES", "VARIANT": "STRING, and read it with JSON_VALUE", "JSON": "STRING, and read it with JSON_VALUE",
	"TEXT": "STRING", "UUID": "STRING", "BLOB": "BYTES", "BOOL": "BOOLEAN", "LONG": "BIGINT",
	"DATETIME": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMP_LTZ", "STRUCT": "ROW",
}

func (p *parser) typeName() *TypeName {
	defer p.endChain(p.beginChain())
	depth := p.depth
	t := p.baseType()
	for {
		t.NotNull = p.accept("NOT", "NULL")
		if !t.NotNull && p.peek(1).key != "ON" { // as in RETURNING INT NULL ON ERROR
			p.accept("NULL")
		}
		if !p.sees("ARRAY") && !p.sees("MULTISET") {
			p.depth = depth
			return t
		}
		t = &TypeName{Pos: t.Pos, Name: p.peek(0).key, Parts: []*TypeName{t}}
		p.open(t.Name)
		p.link(t)
	}
}

func (p *parser) baseType() *TypeName {
	first := p.peek(0)
	t := &TypeName{Pos: first.Pos, Name: typeNames[first.key]}
	switch {
	case otherTypes[first.key] != "":
		p.fail(first, "the type %s is not supported: write %s", first.key, otherTypes[first.key])
	case t.Name == "":
		p.tried = slices.Sorted(maps.Keys(typeNames))
		p.expected("a type")
	}
	p.take()
	switch t.Name {
	case "ARRAY", "MULTISET", "MAP":
		p.open("<")
		t.Parts = []*TypeName{p.typeName()}
		if t.Name == "MAP" {
			p.expect(",")
			t.Parts = append(t.Parts, p.typeName())
		}
		p.close(">")
	case "ROW":
		p.rowFields(t)
	case "INTERVAL":
		t.Name = p.intervalType()
	case "DOUBLE":
		p.accept("PRECISION")
	case "CHAR", "BINARY":
		if p.accept("VARYING") {
			t.Name = "VAR" + t.Name
		}
	}
	if t.Parts == nil {
		t.Parameters = p.parameters()
	}
	if t.Name == "TIME" || t.Name == "TIMESTAMP" {
		p.timeZone(t)
	}
	return t
}

// parameters reads whole numbers in parentheses, if there are any.
func (p *parser) parameters() []int {
	if !p.sees("(") {
		return nil
	}
	return parenthesized(p, func() int {
		n, err := strconv.ParseInt(p.peek(0).text, 10, 32)
		if err != nil || p.peek(0).kind != numberToken {
			p.expected("a whole number up to 2147483647")
		}
		p.take()
		return int(n)
	})
}

func (p *parser) rowFields(t *TypeName) {
	opener, closer := "<", ">"
	if p.sees("(") {
		opener, closer = "(", ")"
	}
	p.open(opener)
	t.Parts = list(p, func() *TypeName {
		t.Fields = append(t.Fields, p.fieldName())
		field := p.typeName()
		if p.peek(0).kind == stringToken { // a comment, which needs no keyword here
			p.take()
		} else {
			p.comment()
		}
		return field
	})
	p.close(closer)
}

func (p *parser) timeZone(t *TypeName) {
	switch at := p.At(); {
	case p.accept("WITHOUT"):
		p.expect("TIME", "ZONE")
	case t.Name == "TIMESTAMP" && p.accept("WITH", "LOCAL"):
		p.expect("TIME", "ZONE")
		t.Name = "TIMESTAMP_LTZ"
	case p.accept("WITH"):
		p.fail(at, "%s WITH TIME ZONE is not supported: an instant is a TIMESTAMP WITH LOCAL TIME ZONE", t.Name)
	}
}

func (p *parser) intervalType() string {
	at := p.At()
	q := p.qualifier()
	name := "INTERVAL " + q.from + " TO " + q.to
	if name != "INTERVAL YEAR TO MONTH" && name != "INTERVAL DAY TO SECOND" {
		p.fail(at, "the type of an interval must be INTERVAL YEAR TO MONTH or INTERVAL DAY TO SECOND")
	}
	return name
}
