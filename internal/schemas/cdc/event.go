package cdc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"strconv"

	"github.com/weirstream/weir/internal/capture"
)

var errNoEnvelope = errors.New(`the record is not a change event, with "op" and "after": ` +
	"if the connector flattens events with ExtractNewRecordState, take that transform out, since it drops truncates and can drop deletes")

// Events returns the reader of a table's change events. If V cannot be read into, the
// reader too gives the error.
func Events[V any]() (Reader[capture.Event[V]], error) {
	t := reflect.TypeFor[V]()
	if pointee(t).Kind() != reflect.Struct {
		return failing[capture.Event[V]](fmt.Errorf("a row cannot be read into %v: use a struct, with a field for each column that you need", t))
	}
	rows, err := targets{}.recordOf(pointee(t))
	if err != nil {
		return failing[capture.Event[V]](err)
	}
	return func(payload []byte, schema *Schema) (capture.Event[V], error) {
		event, err := readEvent[V](rows, payload, schema)
		if err != nil {
			return capture.Event[V]{}, err
		}
		return event, nil
	}, nil
}

// Copier returns a format's Copy. If V cannot be read into, Events says so.
func Copier[V any]() func(field string, to, from *V) bool {
	rows := new(record)
	if t := pointee(reflect.TypeFor[V]()); t.Kind() == reflect.Struct {
		rows, _ = targets{}.recordOf(t)
	}
	return func(name string, to, from *V) bool {
		i := slices.IndexFunc(rows.fields, func(f field) bool { return f.name == name })
		return i >= 0 && rows.fields[i].copy(reflect.ValueOf(to).Elem(), reflect.ValueOf(from).Elem())
	}
}

func readEvent[V any](rows *record, payload []byte, schema *Schema) (event capture.Event[V], err error) {
	if isNull(payload) { // a tombstone, as old converters wrap it
		return capture.Event[V]{Op: capture.Delete}, nil
	}
	e, err := envelopeOf(payload)
	if err != nil {
		return event, err
	}
	from := sourceOf(e.source)
	event.Position = capture.Position{Log: from.log(e.op), Seen: e.seen(), Table: from.tableHash()}
	switch e.op {
	case "r", "c", "u":
		if !isObject(e.after) {
			return event, fmt.Errorf(`the event of op %q has no row in "after"`, e.op)
		}
		row := allocated(reflect.ValueOf(&event.Row).Elem())
		err = rows.read(row, columnsOf(e.after), schema.Field("after"), 0, func(name string, f *field) {
			event.Omitted = append(event.Omitted, capture.Column{Name: name, Field: f.name})
		})
	case "d":
		event.Op = capture.Delete
	case "t":
		event.Op = capture.Truncate
	default:
		err = fmt.Errorf("the event's op is %.20q, and a table knows only r, c, u, d and t", e.op)
	}
	return event, err
}

// An envelope has the parts of an event, as JSON. It leaves out the row before the change,
// which most databases do not give whole.
type envelope struct {
	op                    string
	after, source         []byte
	millis, micros, nanos []byte
}

func envelopeOf(payload []byte) (e envelope, err error) {
	if !isObject(payload) {
		return e, errNoEnvelope
	}
	var op, before []byte
	for name, value := range members(payload) {
		switch string(name) {
		case "op":
			op = value
		case "before":
			before = value
		case "after":
			e.after = value
		case "source":
			e.source = value
		case "ts_ms":
			e.millis = value
		case "ts_us":
			e.micros = value
		case "ts_ns":
			e.nanos = value
		}
	}
	// A flattened row may have a column that is called op.
	if !isString(op) || before == nil && e.after == nil && !isObject(e.source) {
		return e, errNoEnvelope
	}
	e.op, err = unquote(op)
	return e, err
}

func (e envelope) seen() int64 {
	if micros, ok := integerOf(e.micros); ok {
		return micros
	}
	if nanos, ok := integerOf(e.nanos); ok {
		return nanos / 1000
	}
	millis, _ := integerOf(e.millis)
	return millis * 1000
}

// A source has the parts of an envelope's, as JSON.
type source struct{ db, schema, table, lsn, file, pos, row []byte }

func sourceOf(object []byte) (s source) {
	if !isObject(object) {
		return s
	}
	for name, value := range members(object) {
		switch string(name) {
		case "db":
			s.db = value
		case "schema":
			s.schema = value
		case "table":
			s.table = value
		case "lsn":
			s.lsn = value
		case "file":
			s.file = value
		case "pos":
			s.pos = value
		case "row":
			s.row = value
		}
	}
	return s
}

// tableHash goes by the names that a topic has unless it is routed, so one that is not has one table.
func (s source) tableHash() uint32 {
	if !isString(s.table) || string(s.table) == `""` {
		return 0
	}
	schema := s.schema
	if !isString(schema) { // MySQL has none
		schema = s.db
	}
	return crc32.Update(crc32.ChecksumIEEE(schema), crc32.IEEETable, s.table)
}

// log is the place of the change itself, and not of its commit. Transactions interleave there,
// but none that touches a table overlaps one that truncates it, which holds the table's lock.
func (s source) log(op string) []byte {
	switch {
	case isString(s.file): // MySQL's, as "binlog.000012", whose number may outgrow its zeros
		return sortable(s.file[bytes.LastIndexByte(s.file, '.')+1:len(s.file)-1], s.pos, s.row)
	case op == "r": // a snapshot names the last change that it has seen, and so comes after it
		return sortable(s.lsn, []byte("1"))
	}
	return sortable(s.lsn)
}

// sortable returns nothing unless all are integers.
func sortable(numbers ...[]byte) []byte {
	place := make([]byte, 0, 8*len(numbers))
	for _, number := range numbers {
		n, ok := integerOf(number)
		if !ok {
			return nil
		}
		place = binary.BigEndian.AppendUint64(place, uint64(n))
	}
	return place
}

func integerOf(raw []byte) (int64, bool) {
	if !isNumber(raw) {
		return 0, false
	}
	n, err := strconv.ParseInt(string(raw), 10, 64)
	return n, err == nil
}
