package plan

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/weirstream/weir/internal/plan/partition"
)

// Keyed state is right only if all of a key's records come to one task, its home. Nothing
// makes producers agree on that, so Weir checks. An input is direct while each record is
// at its home, which costs one hash. At the first that is not, the task stops short of it,
// and from then on the input is carried: a stage of its own reads it, and sends each record
// home through a repartition. The homes stay as they were, so no state moves.
//
// The rule is learned. It begins as all that Weir knows, and a task takes a record only if
// every rule that is left has it at home. Otherwise the manifest first drops those that do
// not. The set only shrinks, so an instance that has yet to hear is merely more careful,
// and whichever rule is left in the end has all the state where it lies.

// A Home says which task has each key, for topics whose keys must meet.
type Home struct {
	Topics []*Topic // the inputs first
	Stores []*Store
	// Keys has the codecs whose bytes are hashed: the first that can encode a key. Equal
	// keys so have one home, however their producers spelt them.
	Keys  []Codec
	Width int32
	rules atomic.Uint32
}

// Inputs returns the topics that are not the app's own.
func (h *Home) Inputs() []*Topic {
	return slices.DeleteFunc(slices.Clone(h.Topics), (*Topic).IsInternal)
}

// Rules returns those that are left. Any goroutine may call it.
func (h *Home) Rules() partition.Rules { return partition.Rules(h.rules.Load()) }

// Pin sets the width and the rules, and the topic whose codec spells the keys.
func (h *Home) Pin(width int32, rules partition.Rules, model *Topic) {
	h.Width, h.Keys = width, []Codec{model.Keys}
	for _, s := range h.Stores {
		h.Keys = append(h.Keys, s.Keys)
	}
	h.rules.Store(uint32(rules))
}

// Narrow drops the rules that are not among some.
func (h *Home) Narrow(to partition.Rules) { h.rules.And(uint32(to)) }

// Settled reports whether every key's home is known.
func (h *Home) Settled() bool { return h.Width == 1 || h.Rules().Settled() }

// Of returns the home of a key, as it is spelt by Keys.
func (h *Home) Of(key []byte) int32 { return partition.Of(h.Rules().First(), key, h.Width) }

// A Stray is a record that a task cannot take until the manifest has changed.
type Stray struct {
	// Topic is its input, or else a repartition that needs its rule settled.
	Topic     *Topic
	Partition int32
	Offset    int64
	// Fits has the rules by which it is at home.
	Fits partition.Rules
	// ForAll means that it is for every home.
	ForAll bool
}

// findHomes gives one to each repartition by key, and to each input that a store follows.
func (g *Graph) findHomes() {
	together := newSets(len(g.Nodes))
	followed := map[*Topic]bool{}
	for _, s := range g.Stores {
		for _, t := range s.origins {
			if s.Follows(t) {
				followed[t] = true
				together.unite(t.Reader, s.origins[0].Reader)
			}
		}
	}
	homes := map[int]*Home{}
	for _, t := range slices.SortedFunc(slices.Values(g.Topics), byRoleAndName) {
		if !followed[t] && (t.Role != Repartition || t.Grouping != "") {
			continue
		}
		root := together.root(t.Reader.ID)
		if homes[root] == nil {
			homes[root] = new(Home)
			g.Homes = append(g.Homes, homes[root])
		}
		t.Home = homes[root]
		t.Home.Topics = append(t.Home.Topics, t)
	}
	for _, h := range g.Homes {
		h.Stores = slices.DeleteFunc(slices.Clone(g.Stores), func(s *Store) bool { return !slices.ContainsFunc(h.Topics, s.Follows) })
		h.Pin(0, partition.Any, h.Topics[0])
		g.checkWidths(h)
	}
}

func byRoleAndName(a, b *Topic) int {
	return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
}

func (g *Graph) checkWidths(h *Home) {
	asking := slices.DeleteFunc(slices.Clone(h.Topics), func(t *Topic) bool { return t.Width == 0 })
	for _, t := range asking {
		if first := asking[0]; t.Width != first.Width {
			g.Refuse("the repartition %q asks for %d partitions and %q for %d, so equal keys would not meet: give both the same count",
				first.Name, first.Width, t.Name, t.Width)
		}
	}
}
