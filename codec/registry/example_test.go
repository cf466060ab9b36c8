package registry_test

import (
	"fmt"
	"log"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec/registry"
)

func ExampleAvro() {
	server := srfake.New()
	defer server.Close()
	r, err := registry.Open(registry.Options{URL: server.URL()})
	if err != nil {
		log.Fatal(err)
	}

	type Order struct {
		Item string `avro:"item"`
	}
	orders, err := registry.Avro[Order](r, "orders-value", `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"}]}`)
	if err != nil {
		log.Fatal(err)
	}
	encoded, err := orders.Append(nil, Order{Item: "tea"})
	fmt.Printf("%q %v\n", encoded, err)
	fmt.Println(registry.AvroReader[Order](r).Decode(encoded))
	// Output:
	// "\x00\x00\x00\x00\x01\x06tea" <nil>
	// {tea} <nil>
}
