package connector

import (
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// An encoder makes a table's records, for one goroutine. The rows that it is given have a value for
// each of the table's columns, and each result is good until the next.
type encoder struct {
	table *Table
	// key is nil if records have none. One of the other two is set.
	key, value format.Writer
	changes    format.ChangeWriter
	// timestamp and headers are nil unless a column has them.
	timestamp, headers func(row []types.Value) (types.Value, error)

	raw                  record.Raw
	keyBytes, valueBytes []byte
	before, after        []types.Value
}

// newEncoder takes Kafka's name for the topic, and the metadata that rows have.
func newEncoder(t *Table, topic string, has func(*metadatum) bool) *encoder {
	e := &encoder{table: t, before: []types.Value{}, after: []types.Value{}}
	if t.key != nil {
		e.key = t.key.plain().NewWriter(topic + keySubject)
	}
	if changelog, is := t.value.Format.(format.Changelog); is {
		e.changes = changelog.NewChangeWriter(topic + valueSubject)
	} else {
		e.value = t.value.plain().NewWriter(topic + valueSubject)
	}
	writer := func(m *metadatum) func([]types.Value) (types.Value, error) {
		if m == nil || m.unwritable != nil || !has(m) {
			return nil
		}
		cast := m.caster(m.write)
		return func(row []types.Value) (types.Value, error) { return cast(row[m.column]) }
	}
	e.timestamp, e.headers = writer(t.metadatum(timestampKey)), writer(t.metadatum(headersKey))
	return e
}

// encode takes a change that keeps its key. Either row may be nil.
func (e *encoder) encode(before, after []types.Value) (*record.Raw, error) {
	row := after
	if row == nil {
		row = before
	}
	raw, err := e.envelope(row)
	if err != nil {
		return nil, err
	}
	switch {
	case e.changes != nil:
		raw.Value, err = e.changes.Append(e.valueBytes[:0], e.gather(&e.before, before), e.gather(&e.after, after))
	case after != nil:
		raw.Value, err = e.value.Append(e.valueBytes[:0], e.gather(&e.after, after))
	}
	if err != nil {
		return nil, fmt.Errorf("encoding the value: %w", err)
	}
	if raw.Value == nil && after != nil && e.table.takes == Upserts {
		return nil, errors.New("the value is NULL, which the raw format would write as a deletion: use COALESCE, or filter such rows out")
	}
	if raw.Value != nil {
		e.valueBytes = record.Reusable(raw.Value)
	}
	return raw, nil
}

func (e *encoder) gather(buffer *[]types.Value, row []types.Value) []types.Value {
	if row == nil {
		return nil
	}
	*buffer = e.table.value.gather((*buffer)[:0], row)
	return *buffer
}

// envelope returns a row's record with all but its value.
func (e *encoder) envelope(row []types.Value) (_ *record.Raw, err error) {
	e.raw = record.Raw{Time: record.NoTime, Headers: e.raw.Headers[:0]}
	if e.key != nil {
		e.after = e.table.key.gather(e.after[:0], row)
		e.raw.Key, err = e.key.Append(e.keyBytes[:0], e.after)
		if err != nil {
			return nil, fmt.Errorf("encoding the key: %w", err)
		}
		e.keyBytes = record.Reusable(e.raw.Key)
	}
	if e.timestamp != nil {
		err = e.setTimestamp(row)
	}
	if e.headers != nil && err == nil {
		err = e.setHeaders(row)
	}
	return &e.raw, err
}

func (e *encoder) setTimestamp(row []types.Value) error {
	v, err := e.timestamp(row)
	switch {
	case err != nil || v.Null:
		return err
	case v.N < 0:
		return fmt.Errorf("the column %q is before 1970, which a Kafka timestamp cannot be: write it to a physical column", e.table.metadatum(timestampKey).Name)
	}
	e.raw.Time = v.N
	return nil
}

var errNamelessHeader = errors.New("a header has NULL for its name, which Kafka cannot take: leave it out of the map")

func (e *encoder) setHeaders(row []types.Value) error {
	v, err := e.headers(row)
	if err != nil || v.Null {
		return err
	}
	names, values := headersType.Entries(v)
	for i := range names.Len() {
		name, value := names.At(i), values.At(i)
		if name.Null {
			return errNamelessHeader
		}
		header := record.Header{Key: name.S}
		if !value.Null {
			header.Value = append([]byte{}, value.S...)
		}
		e.raw.Headers = append(e.raw.Headers, header)
	}
	return nil
}

// keyColumns returns those in which a row cannot be updated, but must be deleted and put.
func (t *Table) keyColumns() []int {
	if len(t.PrimaryKey) == 0 && t.key != nil {
		return t.key.columns
	}
	return t.PrimaryKey
}

// differ reports whether two rows would be written differently in some columns.
func differ(a, b []types.Value, columns []int) bool {
	for _, i := range columns {
		if a[i] != b[i] {
			return true
		}
	}
	return false
}
