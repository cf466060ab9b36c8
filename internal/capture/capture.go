// Package capture is what a table needs to know of a database's changes, in whichever
// format they were captured.
package capture

import (
	"bytes"
	"cmp"
	"time"

	"github.com/weirstream/weir/codec"
)

// A Format reads the topic of one table of a database. Its codecs cannot write.
type Format[K, V any] struct {
	Keys   codec.Codec[K]
	Events codec.Codec[Event[V]]
	// Copy sets the field of a Column in one row to what it is in another. It reports false if
	// that is nil, which no value that the database omits can be.
	Copy func(field string, to, from *V) bool
	// Err says why K or V cannot be read into, which refuses the topology.
	Err error
}

// An Op is what an event does.
type Op uint8

// The ops.
const (
	Put      Op = iota // a snapshot's row, an insert or an update
	Delete             // one row
	Truncate           // all rows of its Position's table
)

// An Event is one change.
type Event[V any] struct {
	Op  Op
	Row V // of a Put
	// Omitted has the columns that the database left out of Row because they had not changed.
	Omitted  []Column
	Position Position
}

// A Column is a part of a row.
type Column struct {
	Name string
	// Field is its name in the row's JSON.
	Field string
}

// A Position is an event's place among its table's, which a topic of several partitions loses.
type Position struct {
	// Log sorts as the database's log does. It is empty if the event does not say.
	Log []byte
	// Seen is when the connector read the event, in Unix microseconds, or 0.
	Seen int64
	// Table is a hash of the table's name, or 0. A connector may route several to one topic.
	Table uint32
}

// SharesTable reports whether two events may be of one table.
func (p Position) SharesTable(other Position) bool {
	return p.Table == other.Table || p.Table == 0 || other.Table == 0
}

// clockError is how far a connector's clock may have gone back.
const clockError = time.Minute

// Compare goes by the log, which is exact, unless the events were seen far apart. The log may
// then have begun again, as on a new server. It returns 0 if neither tells.
func (p Position) Compare(other Position) int {
	var later time.Duration
	if p.Seen != 0 && other.Seen != 0 {
		later = time.UnixMicro(p.Seen).Sub(time.UnixMicro(other.Seen))
	}
	if later.Abs() > clockError || len(p.Log) == 0 || len(other.Log) == 0 {
		return cmp.Compare(later, 0)
	}
	return bytes.Compare(p.Log, other.Log)
}
