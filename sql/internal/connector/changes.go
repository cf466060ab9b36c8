package connector

import (
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

const sendWholeRows = "set REPLICA IDENTITY FULL on the database's table"

var (
	errTruncate = errors.New("the database's table was truncated, and a SQL table cannot follow that: " +
		"capture it to a new topic and replay; or pass this record with --on-error dlq, if its rows are to stay")
	errKeylessDelete = errors.New("the delete's `before` lacks the primary key: declare the key that the database has, or " + sendWholeRows)
	errNoBefore      = errors.New("the change lacks its whole row in `before`, and the table has no key to find that by: " +
		"declare a PRIMARY KEY, or " + sendWholeRows)
)

// decodeChange gives a put, a deletion, or the deletion of an old key and then a put.
func (d *decoder) decodeChange(value []byte, from *origin) error {
	c, err := d.changes.Read(value)
	if err != nil && d.hasOldKey(c, err) {
		err = nil
	}
	switch {
	case err != nil:
		return in("value", err)
	case c.Op == format.Nothing:
		return nil
	case c.Op == format.Truncate:
		return errTruncate
	case len(c.Unchanged) > 0:
		return fmt.Errorf("the database has left the long value of %q out of this change: %s, update the row again, and pass this change with --on-error dlq",
			d.columnAt(c.Unchanged[0]), sendWholeRows)
	}
	if err := d.setMetadata(from, c.Metadata); err != nil {
		return err
	}
	if c.Op != format.Delete {
		copy(d.ofValue, c.After)
		if err := d.addRow(); err != nil || c.Op == format.Insert {
			return err
		}
	}
	return d.withdraw(c)
}

// hasOldKey reports whether a change that has an error can be followed all the same. Or else a row
// with one bad value could be neither corrected nor deleted.
func (d *decoder) hasOldKey(c *format.Change, err error) bool {
	if d.table.isBag() || !errors.As(err, new(*format.BeforeError)) {
		return false
	}
	copy(d.ofValue, c.Before)
	return !d.identityHasNull()
}

// withdraw deletes the row that a change had before, unless its new row replaces that.
func (d *decoder) withdraw(c *format.Change) error {
	format.SetNull(d.ofValue)
	copy(d.ofValue, c.Before)
	d.packed = d.appendIdentity(d.packed[:0])
	isBag := d.table.isBag()
	switch {
	case isBag && (c.Before == nil || len(c.BeforeUnknown) > 0):
		return errNoBefore
	case isBag:
	case c.Op == format.Update && (d.identityHasNull() || string(d.packed) == string(d.rows[0].Key)):
		return nil
	case d.identityHasNull():
		return errKeylessDelete
	}
	deletion := keyedRow{Key: types.Key(d.packed), NullValue: true, Time: d.time}
	if d.timeOf != nil {
		// As in Flink, it has the time of the old row. But that may have come with only its key,
		// and then Debezium makes up the start of 1970 for a time that cannot be NULL.
		d.packed = d.layout.Append(d.packed[:0], d.values())
		if time, err := d.timeOf(types.Row(types.Borrow(d.packed))); err == nil && time != 0 {
			deletion.Time = time
		}
	}
	d.rows = slices.Insert(d.rows, 0, deletion)
	d.time = d.rows[len(d.rows)-1].Time
	return nil
}
