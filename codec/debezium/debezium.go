// Package debezium reads the topics that Debezium writes with Kafka Connect's JSON converter.
// For Avro, see registry.Debezium, which follows the same rules.
//
// A column goes into its field exactly, or is an error that names both. Columns meet fields by
// json tag, or else by name, whatever the case and the underscores. A column with no field is
// skipped. A NULL, or a field with no column, needs a type that can be nil, or one like sql.Null.
//
// Where records have no schema, a field's tag says what they leave out. A schema overrules it.
//
//	`debezium:"scale=2"`  a decimal in base64, with two digits after the point
//	`debezium:"days"`     a date
//	`debezium:"micros"`   a timestamp, a time or an interval; also "millis" and "nanos"
//	`debezium:"text"`     a string that means what it says, though it may look like base64
//	`debezium:"base64"`   bytes; also "hex"
//	`debezium:"bits"`     a bit string
//	`debezium:"json"`     a JSON document
package debezium

import (
	"errors"

	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/schemas/cdc"
)

// A Format reads the topic of one table, for tables.Capture.
type Format[K, V any] = capture.Format[K, V]

// JSON returns the format of records in JSON, each with its schema or without. V is a struct.
// K is the type of the key's one column, or a struct with a field for every column of the key.
func JSON[K, V any]() Format[K, V] {
	keys, keyErr := cdc.Keys[K]()
	events, rowErr := cdc.Events[V]()
	return Format[K, V]{
		Keys:   cdc.ReadOnly(cdc.FromJSON(keys)),
		Events: cdc.ReadOnly(cdc.FromJSON(events)),
		Copy:   cdc.Copier[V](),
		Err:    errors.Join(keyErr, rowErr),
	}
}
