package syntax

import "fmt"

// expected fails at the next token, which is not what the grammar needs.
func (p *parser) expected(what string) {
	if p.err != nil {
		return
	}
	found := p.peek(0)
	suspect, suggestion := p.mistakenForName()
	switch {
	case suggestion != "":
		p.fail(suspect, "expected a keyword, found %s%s", p.describe(suspect), suggestion)
	case found.kind == badToken:
		p.fail(found, "%s", found.text)
	case refusals[found.key] != "":
		p.fail(found, "%s", refusals[found.key])
	default:
		p.fail(found, "expected %s, found %s%s", what, p.describe(found), suggestKeyword(found, p.tried))
	}
}

// expectedName is expected, where a name would have done.
func (p *parser) expectedName(what string) {
	if found := p.peek(0); reserved[found.key] {
		p.fail(found, "expected %s, found the reserved word %s: to use it as a name, put it in backquotes, as `%s`", what, found.key, found.text)
	}
	p.expected(what)
}

// mistakenForName looks for a misspelt keyword just behind, which passed for an alias, as in
// SELECT a FORM t, or for a table or a column, as in (SELEC a FROM t).
func (p *parser) mistakenForName() (suspect token, suggestion string) {
	const reach = 3
	for i := max(p.next-reach, 1); i < p.next && suggestion == ""; i++ {
		suspect = p.tokens[i]
		switch after := p.tokens[i+1]; {
		case i == p.alias && (i+1 == p.next && after.kind != endToken || after.key == "("):
			suggestion = suggestKeyword(suspect, aliasLookalikes)
		case p.tokens[i-1].key == "(":
			suggestion = suggestKeyword(suspect, []string{"SELECT"})
		}
	}
	return suspect, suggestion
}

// suggestKeyword is stricter than Suggest, as any short name is within two letters of some keyword.
func suggestKeyword(t token, keywords []string) string {
	if t.kind != wordToken || len(t.key) < 3 || reserved[t.key] || needsAs[t.key] {
		return ""
	}
	var near []string
	bound := 2 + len(t.key)/7
	for _, keyword := range keywords {
		if keyword != t.key && distance(t.key, keyword, bound) < bound {
			near = append(near, keyword)
		}
	}
	return Suggest(t.key, near)
}

func (p *parser) describe(t token) string {
	switch t.kind {
	case endToken:
		return "the end of the text"
	case stringToken, bytesToken:
		return fmt.Sprintf("the string %.40q", t.text)
	default:
		return fmt.Sprintf("%.40q", p.text[t.Pos:t.end])
	}
}
