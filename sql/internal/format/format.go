// Package format turns rows into bytes and back. It has what every format shares, JSON, and
// the codecs of stores and repartitions. Package formats opens a table's format by its name,
// and package file reads the files that people save.
package format

import (
	"errors"

	"github.com/weirstream/weir/sql/internal/types"
)

// A Format is a way to write the rows of one type. Many goroutines may use it at once, but
// each reader and writer belongs to one. It is a [Plain] or a [Changelog].
type Format interface {
	// CanWrite returns why rows of the type can only be read, if that is so.
	CanWrite() error
}

// A Plain format has a row in each record.
type Plain interface {
	Format
	// NewReader takes paths of which none is inside another. There may be none.
	NewReader(paths []Path) Reader
	// NewWriter takes the registry's subject for a table that names none, such as "orders-value".
	NewWriter(subject string) Writer
}

// A Reader reads records that are not null. An error is the record's, unless it is marked
// as processor.Retry marks one.
type Reader interface {
	// Read sets a value for each path, which is NULL if any row on the way is. The values may
	// share memory with src and with the reader, so pack them before either is used again.
	// Of a field that is on no path it checks only NotNull, and not that within an array or a map.
	Read(src []byte, into []types.Value) error
}

// ErrSeveral is what a JSON reader returns for an array, whose elements Flink takes as a row
// each. [SplitArray] gives records that it can read.
var ErrSeveral = errors.New("the record is a JSON array, and not an object: write each row as a record of its own")

// A Writer writes records. Its errors are as a Reader's.
type Writer interface {
	// Append takes a value for each field. It returns nil for a null record, as which the
	// format raw writes NULL, and else never.
	Append(dst []byte, row []types.Value) ([]byte, error)
}

// A Changelog format has a change to a row in each record.
type Changelog interface {
	Format
	// Metadata returns what a record has beside its rows, by keys such as "source.table".
	Metadata() []types.Field
	// NewChangeReader takes paths as [Plain] does, and indexes into Metadata.
	NewChangeReader(paths []Path, metadata []int) ChangeReader
	NewChangeWriter(subject string) ChangeWriter
}

// An Op is what a change does.
type Op uint8

// The operations.
const (
	Nothing  Op = iota // a heartbeat, a logical message or an empty record
	Insert             // also a snapshot's read
	Update             //
	Delete             //
	Truncate           // every row is gone
)

// A Change has a value for each path in each of its rows.
type Change struct {
	Op Op
	// After is nil unless the change is an Insert or an Update. Before is nil if the record has
	// none, as an Update may not. It may have only the key, so its NotNull is not checked.
	Before, After []types.Value
	// Unchanged has the indexes in After for which PostgreSQL sent a placeholder, as the value is
	// long and the same as before. They are NULL there. One that Before has is filled in, and is
	// not listed. BeforeUnknown has the placeholders of Before, which are NULL too.
	Unchanged, BeforeUnknown []int
	Metadata                 []types.Value
}

// A ChangeReader is a [Reader] of changes.
type ChangeReader interface {
	// Read returns a change that is good as long as a Reader's values are.
	Read(src []byte) (*Change, error)
}

// A ChangeWriter is a [Writer] of changes.
type ChangeWriter interface {
	// Append writes an insert if before is nil, a delete if after is, and else an update. (Flink
	// writes an update as a delete and an insert.)
	Append(dst []byte, before, after []types.Value) ([]byte, error)
}
