//go:build integration

package capture

import (
	"cmp"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/cockroachdb/apd/v3"
)

// every has the tags that the connector's default modes need if there is no schema. Under the
// other modes the schema overrules them. The sql tag is how to ask PostgreSQL for the same.
type every struct {
	ID          int64              `json:"id"`
	Flag        *bool              `json:"flag"`
	Small       *int16             `json:"small"`
	Defaulted   *int               `json:"defaulted"`
	Single      *float32           `json:"single"`
	Double      *float64           `json:"double"`
	Price       *apd.Decimal       `json:"price" debezium:"scale=2" sql:"price::text"`
	Rate        *float64           `json:"rate" debezium:"scale=4"`
	Whole       *uint64            `json:"whole" debezium:"scale=0"`
	Free        *json.Number       `json:"free" sql:"free::text"`
	Cash        *string            `json:"cash" debezium:"scale=2" sql:"cash::numeric::text"`
	Words       *string            `json:"words"`
	Padded      *string            `json:"padded"`
	Token       *[16]byte          `json:"token"`
	Doc         *string            `json:"doc" sql:"doc::text"`
	DocB        *struct{ A []int } `json:"docb"`
	Blob        []byte             `json:"blob" debezium:"base64"`
	OneBit      *bool              `json:"one_bit" sql:"one_bit = B'1'"`
	Bits        *uint16            `json:"bits" debezium:"bits" sql:"bits::integer"`
	Born        *time.Time         `json:"born" debezium:"days"`
	CoarseClock *time.Duration     `json:"clock_ms" debezium:"millis" sql:"clock_ms::interval"`
	Clock       *time.Duration     `json:"clock" debezium:"micros" sql:"clock::interval"`
	ZonedClock  *time.Duration     `json:"zoned_clock" sql:"(zoned_clock AT TIME ZONE 'UTC')::time::interval"`
	StampMS     *time.Time         `json:"stamp_ms" debezium:"millis"`
	Stamp       *time.Time         `json:"stamp" debezium:"micros"`
	Zoned       *time.Time         `json:"zoned" sql:"zoned AT TIME ZONE 'UTC'"`
	Span        *time.Duration     `json:"span" debezium:"micros"`
	Mood        *string            `json:"mood"`
	Address     *string            `json:"address" sql:"abbrev(address)"`
	Pairs       map[string]*string `json:"pairs" sql:"hstore_to_json(pairs)"`
	Spot        *point             `json:"spot" sql:"CASE WHEN spot IS NOT NULL THEN json_build_object('X', spot[0], 'Y', spot[1]) END"`
	During      *string            `json:"during" sql:"during::text"`
	Numbers     []*int32           `json:"numbers"`
	Names       []string           `json:"names"`
	Prices      []json.Number      `json:"prices" debezium:"scale=2" sql:"to_json(prices)"`
	Tokens      []string           `json:"tokens" sql:"tokens::text[]"`
	Stamps      []time.Time        `json:"stamps" sql:"stamps::timestamp[]"`
}

type point struct{ X, Y float64 }

type endless struct {
	ID     int    `json:"id"`
	Born   string `json:"born" debezium:"days" sql:"born::text"`
	Zoned  string `json:"zoned" sql:"zoned::text"`
	Double string `json:"double" sql:"double::text"`
}

// expectRows compares a topic's rows with the table's, column by column.
func expectRows[V any](t *testing.T, s source, table string, count int) {
	for _, change := range read[int64, V](t, s, table, count) {
		for f, got := range reflect.ValueOf(change.Row).Fields() {
			column, want := f.Tag.Get("json"), reflect.New(f.Type)
			query := "SELECT " + cmp.Or(f.Tag.Get("sql"), column) + " FROM " + table + " WHERE id = $1"
			if err := s.db.QueryRow(t.Context(), query, change.key).Scan(want.Interface()); err != nil {
				t.Fatalf("%s: %v", query, err)
			}
			if got, want := asJSON(t, got), asJSON(t, want); got != want {
				t.Errorf("row %d has the %s %.80s, and PostgreSQL %.80s", change.key, column, got, want)
			}
		}
	}
}

func asJSON(t *testing.T, v reflect.Value) string {
	text, err := json.Marshal(v.Interface())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
