package smartgrid

import (
	"slices"
	"strconv"

	"github.com/weirstream/weir/feed"
)

// parse reads a table of readings, with or without a header.
func parse(file *feed.File, emit func(feed.Record)) error {
	var record feed.Record
	return file.CSV(feed.Layout{
		// The challenge calls the last three plug_id, household_id and house_id.
		Columns:        slices.Concat(columns[:4], []string{"plug|plug id", "household|household id", "house|house id"}),
		HeaderOptional: true,
		Handle: func(row *feed.Row) error {
			var cells [len(columns)]uint64
			for i, column := range columns {
				if i != valueColumn {
					cells[i] = row.Uint(column)
				}
			}
			r, err := newReading(cells, row.Float(columns[valueColumn]))
			if err == nil {
				record = r.record(record)
				emit(record)
			}
			return err
		},
	})
}

// record reuses the memory of the last.
func (r reading) record(last feed.Record) feed.Record {
	value, _ := appendReading(last.Value[:0], r) // it cannot fail
	return feed.Record{Key: strconv.AppendUint(last.Key[:0], r.house, 10), Value: value}
}
