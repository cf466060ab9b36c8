package manifest

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
)

// nullableOf returns the fields of a captured table's rows that can be nil.
func nullableOf(s *plan.Store) (fields []string) {
	if !s.Mirrors {
		return nil
	}
	for _, field := range s.Values.Encoding.Parts[0].Parts {
		if field.Nilable {
			fields = append(fields, field.Field)
		}
	}
	return fields
}

// checkNullable refuses a field that can no longer be nil, while a row may have no value for it.
func (r *review) checkNullable(s *plan.Store, was *Store) {
	if !s.Mirrors {
		return
	}
	for _, field := range s.Values.Encoding.Parts[0].Parts {
		isField := func(name string) bool { return strings.EqualFold(name, field.Field) }
		if field.Nilable || !slices.ContainsFunc(was.Nullable, isField) {
			continue
		}
		r.needSolitude("needs %s in every row of the store %q", field.Field, s.Name)
		if r.holds(s.Changelog.Kafka, func(_, row []byte) bool { return !hasValue(row, isField) }) {
			r.refuse("the store %q has had rows without %s, which would now read as zero: keep that field a pointer, or %s", s.Name, field.Field, rebuild)
		}
	}
}

func hasValue(row []byte, isField func(name string) bool) bool {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(row, &members) // what is no object has no field
	for name, value := range members {
		if isField(name) && string(value) != "null" {
			return true
		}
	}
	return false
}
