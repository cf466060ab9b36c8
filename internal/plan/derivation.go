package plan

import (
	"slices"
	"strings"
)

// A Derivation says how the records that reach some place are made of tables. Whatever holds
// those rows would go wrong if it changed, as the new way would not withdraw what the old had added.
type Derivation struct {
	// Text has the nearest tables, within the steps that shape their rows. It is empty if there are none.
	Text   string
	Tables []*Store
}

// Shaping returns a resource for a step that decides which rows a table has, and keeps none.
func Shaping(how string) Resource { return Declare(func(_ *Graph, n *Node) { n.shapes = how }) }

// DerivationAt returns that of the records which some nodes take.
func DerivationAt(nodes ...*Node) (d Derivation) {
	var parts []string
	for _, n := range nodes {
		for _, from := range n.Previous() {
			if part := from.derivation(); part.Text != "" && !slices.Contains(parts, part.Text) {
				parts, d.Tables = append(parts, part.Text), append(d.Tables, part.Tables...)
			}
		}
	}
	d.Text = strings.Join(parts, ", ")
	return d
}

func (n *Node) derivation() Derivation {
	switch {
	case n.Keeps != nil:
		return Derivation{n.Keeps.Title(), []*Store{n.Keeps}}
	case n.Folds:
		return Derivation{}
	}
	d := DerivationAt(n)
	if n.shapes != "" {
		d.Text = n.shapes + "(" + d.Text + ")"
	}
	return d
}

// HoldsRows reports whether the store must see every change of what it is made from.
func (s *Store) HoldsRows() bool { return s.Kind == Rows || s.MadeFrom != nil }

// Title returns the name that the user knows the store by.
func (s *Store) Title() string {
	if s.MadeFrom != nil && s.Kind == Upkeep {
		return s.Name[:strings.LastIndexByte(s.Name, '-')]
	}
	return s.Name
}
