package connector

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/formats"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// lineTaker returns what sends the records of one line of JSON.
func (l *loader) lineTaker() (func(line []byte) error, error) {
	t := l.table
	d := formats.Definition{Name: defaultJSON, Row: l.rowType, At: make([]syntax.Pos, len(l.row)), Zone: t.Zone}
	if t.value.isJSON() {
		d.Name = t.value.name
		d.Options = slices.DeleteFunc(slices.Clone(t.Options), func(o syntax.Option) bool { return strings.HasSuffix(o.Key, ".fail-on-missing-field") })
	}
	lines, err := formats.Open(d)
	if err != nil {
		return nil, err
	}
	var keyColumns []int
	if t.key != nil {
		keyColumns = t.key.columns
	}
	if changelog, is := lines.(format.Changelog); is {
		return (&eventLines{l, keyColumns, changelog.NewChangeReader(pathsTo(keyColumns), nil)}).take, nil
	}
	if t.value.isJSON() {
		return (&rowLines{l, l.readerOf(lines, keyColumns), l.readerOf(lines, l.optional)}).take, nil
	}
	return l.encodedLines(d, l.readerOf(lines, slices.Concat(t.physical(), l.optional)))
}

// encodedLines is lineTaker for a format that is not JSON. A changelog's lines may be events.
func (l *loader) encodedLines(d formats.Definition, readRow func(line []byte) error) (func(line []byte) error, error) {
	d.Name.Value = "debezium-json"
	changelog, err := formats.Open(d)
	if err != nil {
		return nil, err
	}
	events := changelog.(format.Changelog).NewChangeReader(format.Every(l.rowType), nil)
	return func(line []byte) error {
		if l.table.takes == Changelog && isEvent(line) {
			return l.encodeEvent(events, line)
		}
		if err := readRow(line); err != nil {
			return err
		}
		return l.sendRow()
	}, nil
}

func isEvent(line []byte) bool {
	var has struct{ Op, Before, After, Schema, Payload json.RawMessage }
	return json.Unmarshal(line, &has) == nil && (has.Op != nil && (has.Before != nil || has.After != nil) || has.Schema != nil && has.Payload != nil)
}

var errNotWholeRows = errors.New("only an event with whole rows can be encoded, and not a truncate or a placeholder")

func (l *loader) encodeEvent(events format.ChangeReader, line []byte) error {
	c, err := events.Read(line)
	switch {
	case err != nil || c.Op == format.Nothing:
		return err
	case c.Before == nil && (c.After == nil || l.table.isBag() && c.Op == format.Update), len(c.Unchanged)+len(c.BeforeUnknown) > 0:
		return errNotWholeRows
	case c.Before != nil && c.After != nil && differ(c.Before, c.After, l.table.keyColumns()):
		return errors.Join(l.sendChange(c.Before, nil), l.sendChange(nil, c.After))
	}
	return l.sendChange(c.Before, c.After)
}

// readerOf returns what sets some columns of the row in hand.
func (l *loader) readerOf(lines format.Format, columns []int) func(line []byte) error {
	reader, values := lines.(format.Plain).NewReader(pathsTo(columns)), make([]types.Value, len(columns))
	return func(line []byte) error {
		err := reader.Read(line, values)
		l.set(columns, values)
		return err
	}
}

func (l *loader) set(columns []int, values []types.Value) {
	for i, column := range columns {
		l.row[column] = values[i]
	}
}

// sendAs sends a value under the key and the metadata of the row in hand.
func (l *loader) sendAs(value []byte) error {
	raw, err := l.envelope(l.row)
	if err == nil {
		raw.Value = value
		l.send(raw)
	}
	return err
}

// sendKeyless sends a line that has no key to give. If it is bad, it meets the app's error policy.
func (l *loader) sendKeyless(line []byte) error {
	l.send(&record.Raw{Value: line, Time: record.NoTime})
	return nil
}

// rowLines are in the format json.
type rowLines struct {
	*loader
	readKey, readOptional func(line []byte) error
}

func (r *rowLines) take(line []byte) error {
	if r.table.key == nil && len(r.optional) == 0 {
		return r.sendKeyless(line)
	}
	err := r.readKey(line)
	if !errors.Is(err, format.ErrSeveral) {
		return r.sendLine(line, err == nil)
	}
	elements, err := format.SplitArray(line) // each has a key of its own
	if err != nil {
		return r.sendKeyless(line)
	}
	for _, element := range elements {
		err = errors.Join(err, r.sendLine(element, r.readKey(element) == nil))
	}
	return err
}

func (r *rowLines) sendLine(line []byte, hasKey bool) error {
	if !hasKey {
		return r.sendKeyless(line)
	}
	if err := r.readOptional(line); err != nil {
		return err
	}
	if r.deletes() {
		return r.sendAs(nil)
	}
	return r.sendAs(line)
}

// eventLines are in the format debezium-json.
type eventLines struct {
	*loader
	keyColumns []int
	keys       format.ChangeReader
}

func (e *eventLines) take(line []byte) error {
	if e.table.key == nil {
		return e.sendKeyless(line)
	}
	c, err := e.keys.Read(line)
	switch {
	case err != nil, c.Op == format.Nothing, c.Op == format.Truncate, c.Op == format.Delete && c.Before == nil:
		return e.sendKeyless(line)
	case c.Op == format.Delete:
		return e.sendEvent(c.Before, line)
	case c.Op == format.Insert, !e.isKey(c.Before), slices.Equal(c.Before, c.After):
		return e.sendEvent(c.After, line)
	}
	// No one partition is in order with both keys, so it becomes two events, as Debezium's own do.
	deletion, err := halfOf(line, `"d"`, "after")
	if err != nil {
		return err
	}
	insertion, err := halfOf(line, `"c"`, "before")
	if err != nil {
		return err
	}
	return errors.Join(e.sendEvent(c.Before, deletion), e.sendEvent(c.After, insertion))
}

func (e *eventLines) isKey(values []types.Value) bool {
	return values != nil && (e.table.isBag() || !slices.Contains(values, types.Null))
}

func (e *eventLines) sendEvent(key []types.Value, event []byte) error {
	e.set(e.keyColumns, key)
	return e.sendAs(event)
}

// halfOf returns an update with another op, and without one of its rows. It may have its schema.
func halfOf(update []byte, op, dropped string) ([]byte, error) {
	var event map[string]json.RawMessage
	if err := json.Unmarshal(update, &event); err != nil {
		return nil, err
	}
	if event["op"] != nil {
		event["op"], event[dropped] = json.RawMessage(op), nil
		return json.Marshal(event)
	}
	payload, err := halfOf(event["payload"], op, dropped)
	if err != nil {
		return nil, err
	}
	event["payload"] = payload
	return json.Marshal(event)
}
