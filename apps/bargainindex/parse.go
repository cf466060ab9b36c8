package bargainindex

import (
	"strings"
	"time"

	"github.com/weirstream/weir/apps/internal/field"
	"github.com/weirstream/weir/feed"
)

// parse reads ticks from JSON Lines, from a table with the same five names, or
// from a table in the layout of Reuters tick history.
func parse(file *feed.File, emit func(feed.Record)) error {
	if file.IsJSON() {
		return feed.JSONLines(file, func(t tick, line []byte) error {
			err := t.check()
			if err == nil {
				emit(feed.Record{Key: []byte(t.Symbol), Value: line})
			}
			return err
		})
	}
	var value []byte
	send := func(row *feed.Row, symbol string, at time.Time, price, size string) (err error) {
		t := tick{Symbol: row.Text(symbol), Time: field.Int{Value: at.UnixMilli(), Given: true}}
		if err := t.Type.UnmarshalText([]byte(row.Text("type"))); err != nil {
			return err
		}
		// An empty cell is not a fault: the app counts such ticks as it ignores them.
		if row.Text(price) != "" {
			t.Price = row.Float(price)
		}
		if row.Text(size) != "" {
			t.Size = field.Int{Value: row.Int(size), Given: true}
		}
		if err := t.check(); err != nil {
			return err
		}
		if value, err = ticks.Values().Append(value[:0], t); err == nil {
			emit(feed.Record{Key: []byte(t.Symbol), Value: value})
		}
		return err
	}
	return file.CSV(feed.Layout{
		Columns: []string{"symbol", "ts", "type", "price", "size"},
		Handle:  func(row *feed.Row) error { return send(row, "symbol", row.Time("ts"), "price", "size") },
	}, feed.Layout{
		Columns: []string{"#RIC", "Date[G]", "Time[G]", "type", "Price", "Volume", "Ask Price", "Ask Size"},
		Handle: func(row *feed.Row) error {
			at := row.Time("Date[G]", "Time[G]")
			if strings.EqualFold(row.Text("type"), string(quote)) {
				return send(row, "#RIC", at, "Ask Price", "Ask Size")
			}
			return send(row, "#RIC", at, "Price", "Volume")
		},
	})
}
