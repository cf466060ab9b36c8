package connector

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

type keyedRow = processor.Record[types.Key, types.Row]

// undated stands for the time of a record that has none to give, where times are in the rows. As
// it is before the year 0, it moves no watermark that matters.
const undated = -1 << 47

// A decoder turns a table's records into rows, for one goroutine.
type decoder struct {
	*slots
	layout *types.Layout
	// timeOf is nil if rows have the times of their records.
	timeOf func(types.Row) (int64, error)
	// key is nil unless the table readsKey. One of the other two is set.
	key, value format.Reader
	changes    format.ChangeReader
	// nullIsRow takes a null value for a row of NULLs, as the format raw writes one.
	nullIsRow bool
	packed    []byte

	// rows has what the last record holds, in memory of its own. If that is nothing, ignored says why.
	rows    []keyedRow
	ignored string
	// time is that of the record as a whole.
	time int64
}

func newDecoder(t *Table, r Reading) *decoder {
	d := &decoder{slots: newSlots(t, r.Paths), layout: r.Row.Layout}
	if r.Time != nil {
		d.timeOf = r.Time()
	}
	if t.readsKey() {
		d.key = t.key.plain().NewReader(format.Every(t.key.row))
	}
	if changelog, is := t.value.Format.(format.Changelog); is {
		d.changes = changelog.NewChangeReader(d.valuePaths, d.formatFacts)
	} else {
		d.value = t.value.plain().NewReader(d.valuePaths)
	}
	return d
}

func (d *decoder) decode(raw *record.Raw, from *origin) error {
	d.rows, d.ignored, d.time = d.rows[:0], "no row", raw.Time
	switch {
	case d.table.takes == Upserts:
		return d.decodeUpsert(raw, from)
	case raw.Value == nil && !d.nullIsRow:
		d.ignored = "null value"
		return nil
	case d.timeOf != nil:
		d.time = undated
	}
	if err := d.readKey(raw.Key); err != nil {
		return err
	}
	if d.changes != nil {
		return d.decodeChange(raw.Value, from)
	}
	return d.decodeEvents(raw.Value, from)
}

func (d *decoder) forget() {
	clear(d.all)
	clear(d.row)
	d.rows, d.packed = nil, nil
}

func (d *decoder) readKey(key []byte) error {
	switch {
	case d.key == nil:
		return nil
	case key != nil:
		return in("key", d.key.Read(key, d.ofKey))
	}
	for _, column := range d.table.key.columns {
		if c := d.table.Columns[column]; c.NotNull {
			return fmt.Errorf("the record has no key, and the column %q, which comes from that, cannot be NULL: have its producer set one", c.Name)
		}
	}
	format.SetNull(d.ofKey)
	return nil
}

// in says which part of a record an error is of.
func in(part string, err error) error {
	if err != nil {
		return fmt.Errorf("decoding the %s: %w", part, err)
	}
	return nil
}

func (d *decoder) decodeEvents(value []byte, from *origin) error {
	if err := d.setMetadata(from, nil); err != nil {
		return err
	}
	err := d.addEvent(value)
	if err == nil || !errors.Is(err, format.ErrSeveral) {
		return err
	}
	elements, err := format.SplitArray(value)
	if err != nil {
		return in("value", err)
	}
	for _, element := range elements {
		if err := d.addEvent(element); err != nil {
			return err
		}
	}
	// The watermark moves before the record is handled, and must make none of its rows late.
	for _, r := range d.rows {
		d.time = min(d.time, r.Time)
	}
	return nil
}

func (d *decoder) addEvent(value []byte) error {
	if value == nil {
		format.SetNull(d.ofValue)
	} else if err := d.value.Read(value, d.ofValue); err != nil {
		return in("value", err)
	}
	return d.addRow()
}

// addRow adds the one in the slots, in one allocation with its key, and gives the record its time.
func (d *decoder) addRow() (err error) {
	d.packed = d.appendIdentity(d.packed[:0])
	keyBytes := len(d.packed)
	d.packed = d.layout.Append(d.packed, d.values())
	both := string(d.packed)
	key, row := types.Key(both[:keyBytes]), types.Row(both[keyBytes:])
	if d.timeOf != nil {
		d.time, err = d.timeOf(row)
	}
	d.rows = append(d.rows, keyedRow{Key: key, Value: row, Time: d.time})
	return err
}

func (d *decoder) decodeUpsert(raw *record.Raw, from *origin) error {
	// The value is first, since one that cannot be read may be why a loaded record has no key.
	if raw.Value != nil {
		if err := d.value.Read(raw.Value, d.ofValue); err != nil {
			return in("value", err)
		}
	}
	if err := d.readKey(raw.Key); err != nil {
		return err
	}
	if raw.Value == nil {
		d.packed = d.appendIdentity(d.packed[:0])
		d.rows = append(d.rows, keyedRow{Key: types.Key(d.packed), NullValue: true, Time: raw.Time})
		return nil
	}
	if err := d.checkValueHasKey(); err != nil {
		return err
	}
	if err := d.setMetadata(from, nil); err != nil {
		return err
	}
	return d.addRow()
}

// checkValueHasKey refuses an upsert that would be put under one key, and deleted under another.
func (d *decoder) checkValueHasKey() error {
	if len(d.table.value.columns) < len(d.table.Columns)-len(d.table.metadata) {
		return nil
	}
	for i, f := range d.identity {
		if f.Type.Compare(d.ofKey[i], d.ofValue[i]) != 0 {
			return fmt.Errorf("the record's key and its value disagree on %q: have its producer write the same, or set '%s' = 'EXCEPT_KEY' to go by the key",
				d.columnAt(i), valueFields)
		}
	}
	return nil
}
