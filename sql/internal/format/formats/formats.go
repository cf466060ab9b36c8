// Package formats opens a table's format by its name, and checks its options.
package formats

import (
	"time"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Definition is what a table says of the format of its keys or of its values.
type Definition struct {
	// Name is the option that names it, such as 'value.format' = 'json'.
	Name syntax.Option
	// Options may be all of the table's. It takes those that begin with [Prefix].
	Options []syntax.Option
	// Row has the fields under the names that records have for them, and At where each was declared.
	Row *types.Type
	At  []syntax.Pos
	// Zone is that of a TIMESTAMP_LTZ whose text has no offset.
	Zone *time.Location
}

// Prefix returns what begins the keys of a format's own options, such as "value.json.".
func Prefix(name syntax.Option) string { panic("to come") }

// Names returns those of the formats.
func Names() []string { panic("to come") }

// Open returns a format.Plain or a format.Changelog, and contacts no registry. Each option with
// the prefix is honoured or refused. Its errors are *syntax.Error.
func Open(d Definition) (format.Format, error) { panic("to come") }
