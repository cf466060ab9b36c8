package debezium_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/weirstream/weir/codec/debezium"
)

// An app gives the format to tables.Capture. This record has no schema, so tags say what one would.
func ExampleJSON() {
	type Order struct {
		CustomerID int64
		Amount     json.Number `debezium:"scale=2"`
		PlacedAt   time.Time   `debezium:"micros"`
		Coupon     *string
	}
	format := debezium.JSON[int64, Order]()

	id, _ := format.Keys.Decode([]byte(`{"id":7}`))
	event, err := format.Events.Decode([]byte(
		`{"op":"c","after":{"id":7,"customer_id":3,"amount":"BNI=","placed_at":1709210096789012,"coupon":null}}`))
	fmt.Println(id, event.Row, err)
	// Output: 7 {3 12.34 2024-02-29 12:34:56.789012 +0000 UTC <nil>} <nil>
}
