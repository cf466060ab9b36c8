package confluent

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// The names are Flink's, so that a subject which it has written takes Weir's schema as the same.
const namespace, recordName = "org.apache.flink.avro.generated", "record"

var (
	avroName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

	errName   = errors.New("a name in Avro has only letters, digits and underscores: give it another")
	errMapKey = errors.New("the keys of Avro's maps are strings: declare them STRING")

	plainSchemas = map[types.Kind]string{
		types.NullKind: `"null"`, types.Boolean: `"boolean"`, types.Float: `"float"`, types.Double: `"double"`,
		types.TinyInt: `"int"`, types.SmallInt: `"int"`, types.Int: `"int"`, types.BigInt: `"long"`, types.YearMonth: `"int"`, types.DayTime: `"long"`,
		types.Char: `"string"`, types.VarChar: `"string"`, types.Binary: `"bytes"`, types.VarBinary: `"bytes"`,
		types.Date: `{"type":"int","logicalType":"date"}`, types.Time: `{"type":"int","logicalType":"time-millis"}`,
	}
)

func schemaOf(row *types.Type) (string, error) { return derive(row, recordName) }

// derive takes the name that a row here would have.
func derive(t *types.Type, name string) (string, error) {
	switch t.Kind {
	case types.Decimal:
		return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, t.Precision, t.Scale), nil
	case types.Timestamp, types.TimestampLTZ:
		unit := [...]string{"millis", "micros", "nanos"}[max(t.Precision-1, 0)/3]
		return `{"type":"long","logicalType":"timestamp-` + unit + `"}`, nil
	case types.Array:
		items, err := deriveNullable(t.Element, name)
		return `{"type":"array","items":` + items + `}`, err
	case types.Map, types.Multiset:
		if !t.Key.IsText() {
			return "", errMapKey
		}
		values, err := deriveNullable(t.Element, name)
		return `{"type":"map","values":` + values + `}`, err
	case types.RowKind:
		return deriveRecord(t, name)
	default:
		return plainSchemas[t.Kind], nil
	}
}

func deriveNullable(t *types.Type, name string) (string, error) {
	schema, err := derive(t, name)
	if t.Kind == types.NullKind {
		return schema, err
	}
	return `["null",` + schema + `]`, err
}

func deriveRecord(row *types.Type, name string) (string, error) {
	fields := make([]string, len(row.Fields))
	for i, f := range row.Fields {
		derived, fallback := deriveNullable, `,"default":null`
		if f.NotNull {
			derived, fallback = derive, ""
		}
		schema, err := derived(f.Type, name+"_"+f.Name)
		if !avroName.MatchString(f.Name) {
			err = errName
		}
		if err != nil {
			return "", format.InField(f.Name, err)
		}
		fields[i] = fmt.Sprintf(`{"name":%q,"type":%s%s}`, f.Name, schema, fallback)
	}
	return fmt.Sprintf(`{"type":"record","name":%q,"namespace":%q,"fields":[%s]}`, name, namespace, strings.Join(fields, ",")), nil
}
