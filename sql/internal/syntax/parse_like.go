package syntax

import (
	"cmp"
	"maps"
	"slices"
)

var likeFeatures = []string{"ALL", "CONSTRAINTS", "DISTRIBUTION", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS"}

// maxInherited bounds what LIKE copies, as each table could be like the last.
const maxInherited = 1000

// like gives a table what it inherits, as if that had been written out.
func (p *parser) like(table *CreateTable) {
	name := p.objectName()
	how, base := p.likeOptions(), p.tables[name.Name]
	if base == nil {
		p.fail(name, "no CREATE TABLE before this has made %q%s", name.Name, Suggest(name.Name, slices.Sorted(maps.Keys(p.tables))))
		return
	}
	if len(base.Columns) > maxInherited || len(base.Options) > maxInherited {
		p.fail(name, "LIKE takes up to %d columns, and as many options", maxInherited)
		return
	}
	inherits := func(feature string, hasOwn bool) bool {
		if hasOwn && how[feature] == "INCLUDING" {
			p.fail(name, "this table and %s have %s that clash: remove its own, or write (EXCLUDING %[2]s)", name.Name, feature)
		}
		return !hasOwn && how[feature] != "EXCLUDING"
	}
	if base.Watermark != nil && inherits("WATERMARKS", table.Watermark != nil) {
		table.Watermark = base.Watermark
	}
	if base.PrimaryKey != nil && inherits("CONSTRAINTS", table.PrimaryKey != nil) {
		table.PrimaryKey = base.PrimaryKey
	}
	own := table.Options
	for _, option := range base.Options {
		if inherits("OPTIONS", slices.ContainsFunc(own, func(o Option) bool { return o.Key == option.Key })) {
			table.Options = append(table.Options, option)
		}
	}
	var columns []ColumnDefinition
	for _, column := range base.Columns {
		feature := column.feature()
		i := slices.IndexFunc(table.Columns, func(c ColumnDefinition) bool { return c.Name.Name == column.Name.Name && c.feature() == feature })
		switch {
		case feature == "" || inherits(feature, i >= 0):
			columns = append(columns, column)
		case how[feature] == "OVERWRITING": // in the place of the one that it replaces
			columns = append(columns, table.Columns[i])
			table.Columns = slices.Delete(table.Columns, i, i+1)
		}
	}
	table.Columns = append(columns, table.Columns...)
}

// feature is empty for a physical column, which is always inherited.
func (c ColumnDefinition) feature() string {
	switch {
	case c.Computed != nil:
		return "GENERATED"
	case c.Metadata != "":
		return "METADATA"
	}
	return ""
}

// likeOptions returns INCLUDING, EXCLUDING or OVERWRITING for each feature.
func (p *parser) likeOptions() map[string]string {
	how := map[string]string{}
	if p.sees("(") {
		p.open("(")
		for more := true; more; more = p.err == nil && !p.sees(")") {
			way := p.expectOne("INCLUDING", "EXCLUDING", "OVERWRITING")
			how[p.expectOne(likeFeatures...)] = way
		}
		p.close(")")
	}
	if how["ALL"] == "" && how["OPTIONS"] == "" {
		how["OPTIONS"] = "OVERWRITING"
	}
	for _, feature := range likeFeatures {
		if how[feature] == "" {
			how[feature] = cmp.Or(how["ALL"], "INCLUDING")
		}
	}
	return how
}
