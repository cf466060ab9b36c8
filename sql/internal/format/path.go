package format

import (
	"slices"

	"github.com/weirstream/weir/sql/internal/types"
)

// A Path is a field of a row type, then a field of that, and so on.
type Path []int

// Get returns what lies at a path, given a value for each of the row's fields.
func (p Path) Get(row *types.Type, fields []types.Value) types.Value {
	t, v := row.Fields[p[0]].Type, fields[p[0]]
	for _, i := range p[1:] {
		t, v = t.Fields[i].Type, t.Field(v, i)
	}
	return v
}

// Every returns the path of each of a row's own fields.
func Every(row *types.Type) []Path {
	paths := make([]Path, len(row.Fields))
	for i := range paths {
		paths[i] = Path{i}
	}
	return paths
}

// A Selection is paths as a tree. The zero Selection has none.
type Selection struct {
	// Slots has the index of each path that ends here or further in.
	Slots []int
	// Whole says that one ends here, which is then the only one.
	Whole  bool
	fields map[int]Selection
}

// Select returns the tree of a reader's paths.
func Select(paths []Path) (s Selection) {
	for slot, path := range paths {
		s = s.with(path, slot)
	}
	return s
}

func (s Selection) with(path Path, slot int) Selection {
	s.Slots, s.Whole = append(slices.Clip(s.Slots), slot), len(path) == 0
	if s.fields == nil {
		s.fields = map[int]Selection{}
	}
	if !s.Whole {
		s.fields[path[0]] = s.fields[path[0]].with(path[1:], slot)
	}
	return s
}

// Field returns what is selected of one.
func (s Selection) Field(i int) Selection { return s.fields[i] }

// SetNull makes every value NULL.
func SetNull(values []types.Value) {
	for i := range values {
		values[i] = types.Null
	}
}
