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

var (
	at  = time.Date(2024, 2, 29, 13, 14, 15, 123456789, time.UTC)
	key = id{1<<53 + 1}
)

type id struct {
	Number int64 `avro:"number" json:"number"`
}

func inAvro(j *job, r *registry.Registry, keys, values string) {
	type price struct {
		Net *big.Rat `avro:"net"`
	}
	type span struct{ Months, Days, Milliseconds uint32 }
	type sale struct {
		Item       string           `avro:"item"`
		Count      int32            `avro:"count"`
		Price      price            `avro:"price"`
		Tip        *big.Rat         `avro:"tip"`
		Rate       *big.Rat         `avro:"rate"`
		UUID       string           `avro:"uuid"`
		Day        time.Time        `avro:"day"`
		CoarseTime time.Duration    `avro:"time_ms"`
		FineTime   time.Duration    `avro:"time_us"`
		AtMS       time.Time        `avro:"at_ms"`
		AtUS       time.Time        `avro:"at_us"`
		AtNS       time.Time        `avro:"at_ns"`
		LocalMS    time.Time        `avro:"local_ms"`
		LocalUS    time.Time        `avro:"local_us"`
		LocalNS    time.Time        `avro:"local_ns"`
		Warranty   span             `avro:"warranty"`
		Size       string           `avro:"size"`
		Tags       []string         `avro:"tags"`
		Stock      map[string]int64 `avro:"stock"`
		Photo      []byte           `avro:"photo"`
		Weight     float64          `avro:"weight"`
		Paid       bool             `avro:"paid"`
		ShortUUID  string           `avro:"short_uuid"`
		Total      *big.Rat         `avro:"total"`
	}
	type saleWithChannel struct {
		sale
		Channel string `avro:"channel"`
	}
	millis, micros, midnight := at.Truncate(time.Millisecond), at.Truncate(time.Microsecond), at.Truncate(24*time.Hour)
	local := time.Date(2024, 2, 29, 13, 14, 15, 123456789, time.Local)
	value := sale{
		Item: "thé", Count: 3, Price: price{big.NewRat(-1234, 100)}, Tip: big.NewRat(1234, 100), Rate: big.NewRat(775, 10000), UUID: uuid,
		Day: time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC), CoarseTime: millis.Sub(midnight), FineTime: micros.Sub(midnight),
		AtMS: millis, AtUS: micros, AtNS: at, LocalMS: local.Truncate(time.Millisecond), LocalUS: local.Truncate(time.Microsecond), LocalNS: local,
		Warranty: span{0, 2, 3}, Size: "LARGE", Tags: []string{"a", "b"}, Stock: map[string]int64{"x": -1}, Photo: []byte{0, 255}, Weight: 0.1, Paid: true,
		ShortUUID: uuid, Total: big.NewRat(1234, 100),
	}
	j.reference = "shop.Price"
	own := must(registry.Avro[saleWithChannel](r, values, text("sale.avsc"), registry.Reference{Name: j.reference, Schema: text("price.avsc")}))
	j.key = sideOf("shop.Id", must(registry.Avro[id](r, keys, text("id.avsc"))), key, registry.AvroReader[id](r), key)
	j.value = sideOf("shop.Sale", own, saleWithChannel{value, "web"}, registry.AvroReader[sale](r), value)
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
	j.key = sideOf("shop.Id", must(jsonschema.Codec[id](r, keys, text("id.json"))), key, jsonschema.Reader[id](r), key)
	j.value = sideOf("shop.Sale", own, value, jsonschema.Reader[sale](r), value)
}
