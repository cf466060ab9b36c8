package cdc

import (
	"fmt"
	"strconv"
	"strings"
)

// A Type is how Kafka Connect carries a value, whatever it means.
type Type uint8

// The types that bear on how a value is read. The JSON itself shows the others.
const (
	Other Type = iota
	Integer
	Float32
	Float64
	String
	Bytes
)

// Names of the logical types that formats have their own ways to declare.
const (
	Decimal        = "org.apache.kafka.connect.data.Decimal"
	Date           = "io.debezium.time.Date"
	Time           = "io.debezium.time.Time"
	MicroTime      = "io.debezium.time.MicroTime"
	Timestamp      = "io.debezium.time.Timestamp"
	MicroTimestamp = "io.debezium.time.MicroTimestamp"
	NanoTimestamp  = "io.debezium.time.NanoTimestamp"
)

// Names of others.
const (
	BitString            = "io.debezium.data.Bits"
	VariableScaleDecimal = "io.debezium.data.VariableScaleDecimal"
	ZonedTimestamp       = "io.debezium.time.ZonedTimestamp"
)

const (
	nanoTime     = "io.debezium.time.NanoTime"
	jsonDocument = "io.debezium.data.Json"

	// No schema has these names: only a tag can say them.
	plainText  = "text"
	hexText    = "hex"
	base64Text = "base64"
)

// A Schema is Kafka Connect's description of a value. The nil Schema says nothing.
type Schema struct {
	Type   Type
	Name   string             // of its logical type, if it has one
	Scale  int                // of a Decimal
	Fields map[string]*Schema // of a struct
	Elem   *Schema            // of an array, or a map's values
}

// ParseScale reads the parameter "scale" of a Decimal's schema.
func ParseScale(parameter string) (int, error) {
	scale, err := strconv.Atoi(parameter)
	if err != nil {
		return 0, fmt.Errorf("it is a decimal whose scale is %.20q", parameter)
	}
	return scale, nil
}

// Field returns the schema of one of a struct's.
func (s *Schema) Field(name string) *Schema {
	if s == nil {
		return nil
	}
	return s.Fields[name]
}

// Element returns Elem.
func (s *Schema) Element() *Schema {
	if s == nil {
		return nil
	}
	return s.Elem
}

// IsTime reports whether its values are dates, times or lengths of time.
func (s *Schema) IsTime() bool {
	_, counts := counters[s.Name]
	return counts || strings.HasPrefix(s.Name, "io.debezium.time.") && s.Name != "io.debezium.time.Year"
}

// or returns what a tag says, where the schema leaves room for it: a plain integer may count
// any unit, and a plain string may spell anything.
func (s *Schema) or(tag *Schema) *Schema {
	if s == nil || tag != nil && s.Name == "" && s.Type == tag.Type && s.Type != Bytes {
		return tag
	}
	return s
}
