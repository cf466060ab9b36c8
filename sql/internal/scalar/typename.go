package scalar

import (
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

// maxClockDigits is how many digits a TIME has after its seconds. It may be declared with more, as in Flink.
const maxClockDigits = 3

var plainTypes = map[string]*types.Type{
	"BOOLEAN": types.BooleanType, "TINYINT": types.TinyIntType, "SMALLINT": types.SmallIntType, "INT": types.IntType, "BIGINT": types.BigIntType,
	"FLOAT": types.FloatType, "DOUBLE": types.DoubleType, "STRING": types.StringType, "BYTES": types.BytesType, "DATE": types.DateType,
}

// sizedTypes have one parameter, with a default and bounds.
var sizedTypes = map[string]struct {
	kind               types.Kind
	usual, least, most int
}{
	"CHAR":          {types.Char, 1, 1, types.Unbounded},
	"VARCHAR":       {types.VarChar, types.Unbounded, 1, types.Unbounded},
	"BINARY":        {types.Binary, 1, 1, types.Unbounded},
	"VARBINARY":     {types.VarBinary, types.Unbounded, 1, types.Unbounded},
	"TIME":          {types.Time, 0, 0, types.MaxTimeDigits},
	"TIMESTAMP":     {types.Timestamp, 6, 0, types.MaxTimeDigits},
	"TIMESTAMP_LTZ": {types.TimestampLTZ, 6, 0, types.MaxTimeDigits},
}

// TypeOf returns the type that a name stands for. Its errors are *syntax.Error.
func TypeOf(n *syntax.TypeName) (*types.Type, error) {
	if t, ok := plainTypes[n.Name]; ok {
		if len(n.Parameters) > 0 {
			return nil, syntax.Errorf(n, "%s takes no length or precision", n.Name)
		}
		return t, nil
	}
	if sized, ok := sizedTypes[n.Name]; ok {
		size := parameterOr(n, 0, sized.usual)
		if len(n.Parameters) > 1 || size < sized.least || size > sized.most {
			return nil, syntax.Errorf(n, "%s takes one number, from %d to %d", n.Name, sized.least, sized.most)
		}
		if sized.kind == types.Time {
			size = min(size, maxClockDigits)
		}
		return types.Sized(sized.kind, size), nil
	}
	switch n.Name {
	case "DECIMAL":
		precision, scale := parameterOr(n, 0, 10), parameterOr(n, 1, 0)
		if len(n.Parameters) > 2 || precision < 1 || precision > types.MaxDecimalDigits || scale < 0 || scale > precision {
			return nil, syntax.Errorf(n, "DECIMAL takes a precision from 1 to %d, and a scale from 0 to the precision", types.MaxDecimalDigits)
		}
		return types.DecimalOf(precision, scale), nil
	case types.YearMonth.String():
		return types.YearMonthType, nil
	case types.DayTime.String():
		return types.DayTimeType, nil
	}
	return compositeOf(n)
}

func parameterOr(n *syntax.TypeName, i, otherwise int) int {
	if i < len(n.Parameters) {
		return n.Parameters[i]
	}
	return otherwise
}

func compositeOf(n *syntax.TypeName) (*types.Type, error) {
	parts := make([]*types.Type, len(n.Parts))
	for i, part := range n.Parts {
		t, err := TypeOf(part)
		if err != nil {
			return nil, err
		}
		parts[i] = t
	}
	switch n.Name {
	case "ARRAY":
		return types.ArrayOf(parts[0]), nil
	case "MULTISET":
		return types.MultisetOf(parts[0]), nil
	case "MAP":
		return types.MapOf(parts[0], parts[1]), nil
	case "ROW":
		fields, seen := make([]types.Field, len(parts)), map[string]bool{}
		for i, name := range n.Fields {
			if seen[name.Name] {
				return nil, syntax.Errorf(name, "the row has two fields named %q", name.Name)
			}
			seen[name.Name], fields[i] = true, types.Field{Name: name.Name, Type: parts[i], NotNull: n.Parts[i].NotNull}
		}
		return types.RowOf(fields...), nil
	}
	return nil, syntax.Errorf(n, "the type %s is not supported", n.Name)
}
