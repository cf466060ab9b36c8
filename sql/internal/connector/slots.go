package connector

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// slots hold what has been read of one record: the fields of its key, its metadata, and as little
// of its value as will do. They may share the record's memory.
type slots struct {
	table *Table
	// all begins with ofKey, and ends with ofValue.
	all, ofKey, ofValue []types.Value
	// valuePaths has the path of each of ofValue. The columns that are needed whole come first.
	valuePaths []format.Path
	// formatFacts has the indexes of the format's metadata that is needed.
	formatFacts []int
	metadata    []metadataSlot

	// fields make the row that is asked for, and identity its key.
	fields, identity []field
	row              []types.Value
}

// A field is a slot, or a path into one.
type field struct {
	slot int
	Type *types.Type
	rest format.Path
}

type metadataSlot struct {
	*metadatum
	slot int
	cast func(types.Value) (types.Value, error)
	// formatFact is its place in formatFacts, if it is one.
	formatFact int
}

// readsKey reports whether columns come from the records' keys. Where the value has them too, only
// an upsert's key says anything.
func (t *Table) readsKey() bool {
	return t.takes == Upserts || t.has(keyFormat) && t.valueLacksKey()
}

func newSlots(t *Table, paths []format.Path) *slots {
	s := &slots{table: t, row: make([]types.Value, len(paths))}
	var inKey []int
	if t.readsKey() {
		inKey = t.key.columns
	}
	metadataAt, valueAt := len(inKey), len(inKey)+len(t.metadata)

	whole := map[int]int{} // the slots of the columns that are read whole
	for _, column := range t.identity() {
		if at := slices.Index(t.value.columns, column); at >= 0 {
			whole[column], s.valuePaths = valueAt+len(s.valuePaths), append(s.valuePaths, format.Path{at})
		}
	}
	for slot, column := range inKey {
		whole[column] = slot
	}
	for i := range t.metadata {
		m := &t.metadata[i]
		whole[m.column] = metadataAt + i
		if slices.ContainsFunc(paths, func(p format.Path) bool { return p[0] == m.column }) {
			s.addMetadata(m, metadataAt+i)
		}
	}

	for _, column := range t.identity() {
		s.identity = append(s.identity, field{slot: whole[column], Type: t.Columns[column].Type})
	}
	for _, path := range paths {
		if slot, found := whole[path[0]]; found {
			s.fields = append(s.fields, field{slot, t.Columns[path[0]].Type, path[1:]})
			continue
		}
		s.fields = append(s.fields, field{slot: valueAt + len(s.valuePaths)})
		s.valuePaths = append(s.valuePaths, append(format.Path{slices.Index(t.value.columns, path[0])}, path[1:]...))
	}
	s.all = make([]types.Value, valueAt+len(s.valuePaths))
	s.ofKey, s.ofValue = s.all[:metadataAt], s.all[valueAt:]
	return s
}

func (s *slots) addMetadata(m *metadatum, slot int) {
	s.metadata = append(s.metadata, metadataSlot{m, slot, m.caster(m.read), len(s.formatFacts)})
	if m.fact.of == nil {
		s.formatFacts = append(s.formatFacts, m.fact.index)
	}
}

func (s *slots) setMetadata(from *origin, formatFacts []types.Value) (err error) {
	for _, m := range s.metadata {
		var v types.Value
		if m.fact.of != nil {
			v = m.fact.of(from)
		} else {
			v = formatFacts[m.formatFact]
		}
		s.all[m.slot], err = m.cast(v)
		if err != nil {
			return err
		}
		if v.Null && m.NotNull {
			return fmt.Errorf("the record has no '%s', and the column %q is NOT NULL: remove that constraint", m.Metadata, m.Name)
		}
	}
	return nil
}

// values returns the fields of the row that is asked for.
func (s *slots) values() []types.Value {
	for i := range s.fields {
		f := &s.fields[i]
		v, t := s.all[f.slot], f.Type
		for _, index := range f.rest {
			v, t = t.Field(v, index), t.Fields[index].Type
		}
		s.row[i] = v
	}
	return s.row
}

func (s *slots) appendIdentity(dst []byte) []byte {
	for _, f := range s.identity {
		dst = f.Type.AppendKey(dst, s.all[f.slot])
	}
	return dst
}

func (s *slots) identityHasNull() bool {
	return slices.ContainsFunc(s.identity, func(f field) bool { return s.all[f.slot].Null })
}

// columnAt returns the name of the column that one of ofValue is from.
func (s *slots) columnAt(index int) string {
	return s.table.value.row.Fields[s.valuePaths[index][0]].Name
}
