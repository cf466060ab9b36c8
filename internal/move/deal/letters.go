package deal

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// Letter returns the task that has the state which a dead letter's work would meet, in a graph whose
// keys may have moved since. It reports false if the letter's key does not say, and then any will do.
func Letter(g *plan.Graph, entry plan.Entry, from int32, key []byte) (to int32, found bool) {
	entrance := g.Entrance(entry)
	node, store := entrance.Node, g.Store(entry.Name)
	switch {
	case node.Kind == plan.Source:
		to, err := routerOf(node.Topic.Carried())(from, key)
		return to, err == nil
	case key == nil || entry.Kind == plan.RowEntry:
		return 0, false
	case entry.Kind != plan.TimerEntry:
		return taskBelow(node, entrance.Keys, key)
	case store.Split == plan.ByPaneTimer: // its letter has a window's key and parts
		return taskBelow(node, node.ResultKeys, key)
	}
	l, _ := keysOf(store)
	return taskIn(store, l, key)
}

// taskIn returns the one that a key of a store is dealt to.
func taskIn(s *plan.Store, l layout, key []byte) (to int32, found bool) {
	if l.Owner == nil {
		return 0, false
	}
	owner, owned, err := l.Owner(key)
	if err != nil || !owned {
		return 0, false
	}
	l.Recast = nil
	to, err = newEntries(l, Change{}.seatingOf(s)).homeOf(0, owner)
	return to, err == nil
}

// taskBelow returns the one whose state after a node has a record's key. With no codec, that is JSON.
func taskBelow(node *plan.Node, keys plan.Codec, key []byte) (to int32, found bool) {
	spellAs := func(codecs ...plan.Codec) ([]byte, bool) {
		spell := codecs[0].FromJSON
		if keys.Typed != nil {
			spell = (&plan.Home{Keys: codecs}).Speller(keys)
		}
		if spell == nil {
			return nil, false
		}
		spelt, err := spell(key)
		return spelt, err == nil
	}
	for _, s := range node.Stage.Stores {
		if s.Kind == plan.Shelf || !slices.ContainsFunc(s.Users(), func(n *plan.Node) bool { return n != node && node.Reaches(n) }) {
			continue
		}
		if s.Split == plan.ByKey || s.Split == plan.ByOwnKey { // it may have a window's keys, where their records' lie
			if spelt, ok := spellAs(s.Keys); ok {
				if to, found := taskIn(s, layoutOf(s), spelt); found {
					return to, true
				}
			}
		}
		if t := s.PlacedBy(); t != nil && t.Home != nil {
			if spelt, ok := spellAs(t.Home.Keys...); ok {
				return t.Home.Of(spelt), true
			}
		}
	}
	return 0, false
}
