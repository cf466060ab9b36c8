package connector

import (
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/formats"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A part is the key or the value of a table's records.
type part struct {
	format.Format
	// name is the option that names the format.
	name syntax.Option
	// row has a field for each of the columns, under the name that records have for it.
	row     *types.Type
	columns []int
}

// What follows a topic's name in the subject of a part's schema.
const (
	keySubject   = "-key"
	valueSubject = "-value"
)

var defaultJSON = syntax.Option{Key: plainFormat, Value: "json"}

func (p *part) plain() format.Plain { return p.Format.(format.Plain) }

func (p *part) isChangelog() bool {
	_, is := p.Format.(format.Changelog)
	return is
}

func (p *part) isJSON() bool { return strings.HasSuffix(wordOf(p.name.Value), "json") }
func (p *part) isAvro() bool { return strings.Contains(wordOf(p.name.Value), "avro") }

// gather appends the part's values, given one for each of the table's columns.
func (p *part) gather(dst, columns []types.Value) []types.Value {
	for _, i := range p.columns {
		dst = append(dst, columns[i])
	}
	return dst
}

// takes reports whether an option is one of the format's own.
func (p *part) takes(o syntax.Option) bool {
	return p != nil && strings.HasPrefix(o.Key, formats.Prefix(p.name))
}

func (t *Table) jsonPart(columns []int) *part {
	row := t.rowOf(columns)
	return &part{Format: format.JSON(row), name: defaultJSON, row: row, columns: columns}
}

func (t *Table) openPart(name syntax.Option, columns []int, prefix string) (*part, error) {
	fields, at := t.rowOf(columns).Fields, make([]syntax.Pos, len(columns))
	for i, column := range columns {
		var found bool
		at[i] = t.Columns[column].At
		fields[i].Name, found = strings.CutPrefix(fields[i].Name, prefix)
		if !found {
			return nil, syntax.Errorf(at[i], "the column %q is in the key, so its name must begin with the '%s', %q", fields[i].Name, keyPrefix, prefix)
		}
	}
	row := types.RowOf(fields...)
	opened, err := formats.Open(formats.Definition{Name: name, Options: t.Options, Row: row, At: at, Zone: t.Zone})
	return &part{Format: opened, name: name, row: row, columns: columns}, err
}

func (t *Table) openParts() error {
	if t.connector == blackhole {
		t.takes = Anything
		return nil
	}
	for _, step := range []func() error{t.openKey, t.openValue, t.checkFormatOptions} {
		if err := step(); err != nil {
			return err
		}
	}
	switch {
	case t.connector == upsertKafka && t.value.isChangelog():
		return syntax.Errorf(t.value.name.ValuePos, "the format %s has changes of its own: use it with 'connector' = 'kafka'", t.value.name.Value)
	case t.connector == upsertKafka:
		t.takes = Upserts
	case t.value.isChangelog():
		t.takes = Changelog
		if t.key == nil && len(t.PrimaryKey) > 0 {
			t.key = t.jsonPart(t.PrimaryKey)
		}
	case len(t.PrimaryKey) > 0:
		return syntax.Errorf(t.Name, "the table %q has a primary key, which the connector kafka cannot keep with the format %s: "+
			"use 'connector' = 'upsert-kafka', or remove the key", t.Name.Name, t.value.name.Value)
	}
	return nil
}

func (t *Table) openKey() (err error) {
	name, found := t.option(keyFormat)
	columns := t.PrimaryKey
	switch {
	case t.connector == kafka && !found:
		return nil
	case t.connector == kafka:
		columns, err = t.listedInKey()
	case len(columns) == 0:
		err = syntax.Errorf(t.Name, "the table %q needs a primary key for upsert-kafka: add PRIMARY KEY (…) NOT ENFORCED", t.Name.Name)
	case !found:
		err = t.lacks(keyFormat, "a format such as 'json'")
	}
	if err != nil {
		return err
	}
	prefix, _ := t.option(keyPrefix)
	t.key, err = t.openPart(name, columns, prefix.Value)
	if err == nil && t.key.isChangelog() {
		return syntax.Errorf(name.ValuePos, "the format %s has changes, and a key cannot: give one such as 'json'", name.Value)
	}
	return err
}

func (t *Table) listedInKey() (columns []int, _ error) {
	o, _ := t.option(keyFields)
	physical := t.physical()
	known := t.rowOf(physical).FieldNames()
	for name := range strings.SplitSeq(o.Value, ";") {
		name = strings.TrimSpace(name)
		i := slices.Index(known, name)
		switch {
		case i < 0 && strings.Contains(name, ","):
			return nil, syntax.Errorf(o.ValuePos, "the table has no physical column %q: part the names with semicolons", name)
		case i < 0:
			return nil, syntax.Errorf(o.ValuePos, "the table has no physical column %q%s", name, syntax.Suggest(name, known))
		case slices.Contains(columns, physical[i]):
			return nil, syntax.Errorf(o.ValuePos, "'%s' has %q twice: keep one", o.Key, name)
		}
		columns = append(columns, physical[i])
	}
	return columns, nil
}

func (t *Table) openValue() (err error) {
	name, found := t.option(valueFormat)
	switch plain, hasPlain := t.option(plainFormat); {
	case found && hasPlain:
		return syntax.Errorf(plain, "'%s' and '%s' are one option: keep one", plainFormat, valueFormat)
	case hasPlain:
		name = plain
	case !found:
		return t.lacks(valueFormat, "one of "+strings.Join(formats.Names(), ", "))
	}
	columns := t.physical()
	if t.key != nil && t.valueLacksKey() {
		columns = slices.DeleteFunc(columns, func(i int) bool { return slices.Contains(t.key.columns, i) })
	}
	t.value, err = t.openPart(name, columns, "")
	return err
}

// checkFormatOptions refuses those that neither format has taken.
func (t *Table) checkFormatOptions() error {
	for _, o := range t.Options {
		name := formatOf(o.Key)
		if name == "" || t.key.takes(o) || t.value.takes(o) {
			continue
		}
		_, own, _ := strings.Cut(o.Key, name+".")
		return syntax.Errorf(o, "the option '%s' is for no format of this table: remove it, or write '%s'", o.Key, formats.Prefix(t.value.name)+own)
	}
	return nil
}
