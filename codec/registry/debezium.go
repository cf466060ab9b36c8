package registry

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/internal/schemas/avrobind"
	"github.com/weirstream/weir/internal/schemas/cdc"
	"github.com/weirstream/weir/internal/schemas/cdc/avrocdc"
)

// Debezium returns the format of a topic that Debezium writes with Confluent's Avro converter,
// for tables.Capture. K and V are as for [debezium.JSON], with its tags and not Avro's.
func Debezium[K, V any](r *Registry) debezium.Format[K, V] {
	keys, keyErr := cdc.Keys[K]()
	events, rowErr := cdc.Events[V]()
	return debezium.Format[K, V]{Keys: captured(r, keys), Events: captured(r, events), Copy: cdc.Copier[V](), Err: errors.Join(keyErr, rowErr)}
}

func captured[T any](r *Registry, read cdc.Reader[T]) codec.Codec[T] {
	return cdc.ReadOnly(newAvroDecoder(r, "", func(writer *avrobind.Schema) (func([]byte) (T, error), error) {
		return avrocdc.Decoder(writer.Library(), read)
	}).Decode)
}
