package deal

import "github.com/weirstream/weir/internal/plan"

// HasLayout reports whether a store's entries can be given to their keys' tasks, or to all.
func HasLayout(s *plan.Store) bool {
	l, t := layoutOf(s), served(s).PlacedBy()
	return l.Owner != nil && (l.Copied || t != nil && (t.Home == nil || t.Home.Speller(l.Keys) != nil))
}
