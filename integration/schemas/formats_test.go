//go:build integration

package schemas

import (
	"encoding/json"
	"math/big"
	"time"

	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/codec/registry/jsonschema"
)

// The values here are also spelt out in peer.py.
const uuid = "123e4567-e89b-42d3-a456-426614174000"

var at = time.Date(2024, 2, 29, 13, 14, 15, 123456789, time.UTC)

type id struct {
	Number int64 `avro:"number" json:"number"`
}

func inAvro(j *job, r *registry.Registry, keys, values string) {
	type price struct {
		Net *big.Rat `avro:"net"`
	}
	type span struct{ Months, Days, Milliseconds uint32 }
	type sale struct {
		Item     string           `avro:"item"`
		Count    int32            `avro:"count"`
		Price    price            `avro:"price"`
		Tip      *big.Rat         `avro:"tip"`
		Rate     *big.Rat         `avro:"rate"`
		UUID     string           `avro:"uuid"`
		Day      time.Time        `avro:"day"`
		TimeMS   time.Duration    `avro:"time_ms"`
		TimeUS   time.Duration    `avro:"time_us"`
		AtMS     time.Time        `avro:"at_ms"`
		AtUS     time.Time        `avro:"at_us"`
		AtNS     time.Time        `avro:"at_ns"`
		LocalMS  time.Time        `avro:"local_ms"`
		LocalUS  time.Time        `avro:"local_us"`
		LocalNS  time.Time        `avro:"local_ns"`
		Warranty span             `avro:"warranty"`
		Size     string           `avro:"size"`
		Tags     []string         `avro:"tags"`
		Stock    map[string]int64 `avro:"stock"`
		Photo    []byte           `avro:"photo"`
		Weight   float64          `avro:"weight"`
		Paid     bool             `avro:"paid"`
	}
	millis, micros, midnight := at.Truncate(time.Millisecond), at.Truncate(time.Microsecond), at.Truncate(24*time.Hour)
	value := sale{
		Item: "thé", Count: 3, Price: price{big.NewRat(-1234, 100)}, Tip: big.NewRat(1234, 100), Rate: big.NewRat(775, 10000), UUID: uuid,
		Day: time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC), TimeMS: millis.Sub(midnight), TimeUS: micros.Sub(midnight),
		AtMS: millis, AtUS: micros, AtNS: at, LocalMS: millis, LocalUS: micros, LocalNS: at,
		Warranty: span{1, 2, 3}, Size: "LARGE", Tags: []string{"a", "b"}, Stock: map[string]int64{"x": -1}, Photo: []byte{0, 255}, Weight: 0.1, Paid: true,
	}
	j.reference = "shop.Price"
	own := must(registry.Avro[sale](r, values, text("sale.avsc"), registry.Reference{Name: j.reference, Schema: text("price.avsc")}))
	j.key = sideOf("shop.Id", must(registry.Avro[id](r, keys, text("id.avsc"))), registry.AvroReader[id](r), id{1<<53 + 1}, asJSON)
	j.value = sideOf("shop.Sale", own, registry.AvroReader[sale](r), value, asJSON)
}

func inJSON(j *job, r *registry.Registry, keys, values string) {
	type price struct {
		Net json.Number `json:"net"`
	}
	type sale struct {
		Item  string    `json:"item"`
		Count int64     `json:"count"`
		Price price     `json:"price"`
		Tip   *float64  `json:"tip"`
		UUID  string    `json:"uuid"`
		Day   string    `json:"day"`
		At    time.Time `json:"at"`
		Tags  []string  `json:"tags"`
		Photo []byte    `json:"photo"`
	}
	value := sale{Item: "thé", Count: 1<<53 + 1, Price: price{"-12.34"}, UUID: uuid, Day: "1969-07-20", At: at.Truncate(time.Microsecond), Tags: []string{"a", "b"}, Photo: []byte{0, 255}}
	j.reference = "price.json"
	own := must(jsonschema.Codec[sale](r, values, text("sale.json"), registry.Reference{Name: j.reference, Schema: text("price.json")}))
	j.key = sideOf("shop.Id", must(jsonschema.Codec[id](r, keys, text("id.json"))), jsonschema.Reader[id](r), id{1<<53 + 1}, asJSON)
	j.value = sideOf("shop.Sale", own, jsonschema.Reader[sale](r), value, asJSON)
}
