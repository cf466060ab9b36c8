package connector

import (
	"iter"

	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Result holds what is left of the rows that a table has been written.
type Result struct {
	table *Table
	// decoder is nil for an Output, whose values are the JSON already.
	decoder *decoder
	row     *types.Type
	// rows are in the order of their coming, with nil for those that have gone.
	rows   [][]byte
	places map[types.Key][]int
}

// NewResult is for a table that is no blackhole.
func (t *Table) NewResult() *Result {
	r := &Result{table: t, row: t.Written(), places: map[types.Key][]int{}}
	if !t.isOutput() {
		r.decoder = newDecoder(t, Reading{Paths: pathsTo(t.written()), Row: r.row})
		r.decoder.nullIsRow = t.takes == Appends
	}
	return r
}

// Add takes a record of the table's topic. Those of one partition must come in order.
func (r *Result) Add(raw *record.Raw) error {
	if r.decoder == nil {
		r.apply(types.Key(raw.Key), append(raw.Value[:0:0], raw.Value...))
		return nil
	}
	if err := r.decoder.decode(raw, &origin{timestamp: raw.Time, headers: raw.Headers}); err != nil {
		return err
	}
	for _, row := range r.decoder.rows {
		var object []byte
		if !row.NullValue {
			object = format.AppendJSON(nil, r.row, types.Value{S: string(row.Value)})
		}
		r.apply(row.Key, object)
	}
	return nil
}

// Show returns a record's row as JSON, and keeps nothing. It returns nil for a record that is
// JSON already, that is not just one row, or that says more than its row, as a change does.
func (r *Result) Show(raw *record.Raw) []byte {
	if r.decoder == nil || r.table.takes == Changelog {
		return nil
	}
	err := r.decoder.decode(raw, &origin{timestamp: raw.Time, headers: raw.Headers})
	if err != nil || len(r.decoder.rows) != 1 || r.decoder.rows[0].NullValue {
		return nil
	}
	return format.AppendJSON(nil, r.row, types.Value{S: string(r.decoder.rows[0].Value)})
}

// apply takes nil for a deletion.
func (r *Result) apply(key types.Key, object []byte) {
	places := r.places[key]
	switch last := len(places) - 1; {
	case r.table.takes == Appends:
		r.rows = append(r.rows, object)
	case object == nil && last > 0:
		r.rows[places[last]], r.places[key] = nil, places[:last]
	case object == nil && last == 0:
		r.rows[places[last]] = nil
		delete(r.places, key)
	case object == nil:
	case last == 0 && !r.table.isBag():
		r.rows[places[last]] = object
	default:
		r.rows, r.places[key] = append(r.rows, object), append(places, len(r.rows))
	}
}

// Rows yields each as a JSON object. One that occurs twice is yielded twice.
func (r *Result) Rows() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, object := range r.rows {
			if object != nil && !yield(object) {
				return
			}
		}
	}
}
