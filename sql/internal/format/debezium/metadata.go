package debezium

import (
	"cmp"
	"strconv"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	instant    = types.Sized(types.TimestampLTZ, 3)
	properties = types.MapOf(types.StringType, types.StringType)
)

// metadata has Flink's keys, and where each is in an event and its record.
var metadata = []struct {
	key  string
	t    *types.Type
	find func(e *envelope, record string) string
}{
	{"schema", types.StringType, func(_ *envelope, record string) string { return memberOf(record, "schema") }},
	{"ingestion-timestamp", instant, func(e *envelope, _ string) string { return e.millis }},
	{"source.timestamp", instant, inSource("ts_ms")},
	{"source.database", types.StringType, inSource("db")},
	{"source.schema", types.StringType, inSource("schema")},
	{"source.table", types.StringType, inSource("table")},
	{"source.properties", properties, func(e *envelope, _ string) string { return e.source }},
}

func inSource(name string) func(*envelope, string) string {
	return func(e *envelope, _ string) string { return memberOf(e.source, name) }
}

// memberOf returns "" if there is none, as in what is not a JSON object.
func memberOf(raw, name string) (found string) {
	_ = scan.Object(raw, func(other, value string) {
		if other == name {
			found = value
		}
	})
	return found
}

func (*changelog) Metadata() []types.Field {
	fields := make([]types.Field, len(metadata))
	for i, m := range metadata {
		fields[i] = types.Field{Name: m.key, Type: m.t}
	}
	return fields
}

func (r *reader) readMetadata(e *envelope, record string) error {
	for _, i := range r.metadata {
		m := metadata[i]
		v, err := metadataValue(m.t, cmp.Or(m.find(e, record), "null"))
		if err != nil {
			return format.InField(m.key, err)
		}
		r.change.Metadata = append(r.change.Metadata, v)
	}
	return nil
}

func metadataValue(t *types.Type, raw string) (v types.Value, err error) {
	switch {
	case raw == "null":
		return types.Null, nil
	case t == instant:
		v.N, err = strconv.ParseInt(raw, 10, 64)
		return v, err
	case t == properties:
		return format.NewParser(t, nil)(raw)
	case raw[0] == '"':
		raw, err = scan.Unquote(raw)
	}
	return types.Value{S: raw}, err
}
