package registry_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec/registry"
)

// An app gives the format to tables.Capture.
func ExampleDebezium() {
	server := srfake.New()
	defer server.Close()
	server.SeedSchema("shop.public.orders-key", 1, 1, sr.Schema{Schema: `{"type":"record","name":"Key","fields":[{"name":"id","type":"long"}]}`})
	server.SeedSchema("shop.public.orders-value", 1, 2, sr.Schema{Schema: `{"type":"record","name":"Envelope","fields":[
		{"name":"before","type":["null",{"type":"record","name":"Value","fields":[
			{"name":"amount","type":{"type":"bytes","logicalType":"decimal","precision":12,"scale":2}},
			{"name":"due","type":{"type":"int","connect.name":"io.debezium.time.Date"}}]}]},
		{"name":"after","type":["null","Value"]},
		{"name":"op","type":"string"}]}`})
	schemas, err := registry.Open(registry.Options{URL: server.URL()})
	if err != nil {
		log.Fatal(err)
	}

	type Order struct {
		Amount json.Number
		Due    string
	}
	format := registry.Debezium[int64, Order](schemas)
	fmt.Println(format.Keys.Decode([]byte("\x00\x00\x00\x00\x01\x0e")))
	event, err := format.Events.Decode([]byte("\x00\x00\x00\x00\x02\x00\x02\x04\x04\xd2\x02\x02c"))
	fmt.Println(event.Row, err)
	// Output:
	// 7 <nil>
	// {12.34 1970-01-02} <nil>
}
