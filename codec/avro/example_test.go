package avro_test

import (
	"fmt"
	"log"
	"math/big"

	"github.com/weirstream/weir/codec/avro"
)

func ExampleResolving() {
	const (
		writer = `{"type": "record", "name": "Order", "fields": [
			{"name": "price", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]}]}`
		reader = `{"type": "record", "name": "Order", "fields": [
			{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 18, "scale": 4}},
			{"name": "currency", "type": "string", "default": "EUR"}]}`
	)
	type order struct {
		Price    *big.Rat `avro:"price"`
		Currency string   `avro:"currency"`
	}
	orders, err := avro.Resolving[order](reader, writer)
	if err != nil {
		log.Fatal(err)
	}
	o, err := orders.Decode([]byte{0x02, 0x04, 0x04, 0xD2})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(o.Price.FloatString(4), o.Currency)
	// Output: 12.3400 EUR
}
