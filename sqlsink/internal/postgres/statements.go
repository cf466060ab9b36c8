package postgres

import (
	"fmt"
	"strings"
)

// list joins a term for each column from one up to another.
func list(from, to int, term func(i int) string) string {
	terms := make([]string, 0, to-from)
	for i := from; i < to; i++ {
		terms = append(terms, term(i))
	}
	return strings.Join(terms, ", ")
}

func given(i int) string { return fmt.Sprint("c", i) }

func (t *table) quoted(i int) string { return quote(t.columns[i].name) }

// cast is to the base type, so that it is the assignment that applies a limit or a domain.
func (t *table) cast(i int) string {
	if c := t.columns[i]; c.collation != "" {
		return fmt.Sprintf("%s::%s COLLATE %s", given(i), c.compared, c.collation)
	}
	return given(i) + "::" + t.columns[i].compared
}

// given is a batch's rows: whether each is a delete, its first columns as text, and its place.
func (t *table) given(columns int) string {
	parameters := list(0, columns, func(i int) string { return fmt.Sprintf("$%d::text::text[]", i+2) })
	return fmt.Sprintf("unnest($1::text::bool[], %s) WITH ORDINALITY given(deletes, %s, n)", parameters, list(0, columns, given))
}

// last is each key's last row, in the keys' order. The server says which keys are equal, as
// 1.0 and 1.00 may be, or "a" and "A".
func (t *table) last(columns int) string {
	return fmt.Sprintf("(SELECT DISTINCT ON (%s) * FROM %s ORDER BY %[1]s, n DESC) last", list(0, t.keys, t.cast), t.given(columns))
}

func (t *table) insertFrom(source string) string {
	n := len(t.columns)
	return fmt.Sprintf("INSERT INTO %s AS target (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s", t.name, list(0, n, t.quoted), list(0, n, t.cast), source)
}

func (t *table) insert() string { return t.insertFrom(t.given(len(t.columns))) + " ORDER BY n" }

func (t *table) upsert() string {
	action := "NOTHING"
	if t.keys < len(t.columns) {
		action = "UPDATE SET " + list(t.keys, len(t.columns), func(i int) string { return t.quoted(i) + " = excluded." + t.quoted(i) })
	}
	return fmt.Sprintf("%s WHERE NOT deletes ON CONFLICT (%s) DO %s", t.insertFrom(t.last(len(t.columns))), list(0, t.keys, t.quoted), action)
}

func (t *table) delete() string {
	conditions := []string{"deletes"}
	for i, c := range t.columns[:t.keys] {
		conditions = append(conditions, fmt.Sprintf("target.%s %s (%s)", t.quoted(i), c.equals, t.cast(i)))
	}
	return fmt.Sprintf("DELETE FROM %s AS target WHERE EXISTS (SELECT FROM %s WHERE %s)", t.name, t.last(t.keys), strings.Join(conditions, " AND "))
}
