package physical

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/sql/internal/aggregate"
	"github.com/weirstream/weir/sql/internal/types"
)

// A grouping is the side of an aggregate that has the groups.
type grouping struct {
	*totals
	// row has the keys, the results and, if one mayOverflow, the text of that error.
	key, row             *types.Type
	appends, mayOverflow bool
}

// A group's rows still count when they have expired. It is forgotten once all have.
type group struct {
	rows, expired, members, time int64
	cells                        []aggregate.Cell
}

// groups is a relation.Reducer.
type groups struct {
	*grouping
	cache state.Cache[group]
	// members has a view of each set's store.
	members []*members.Group
	added   []aggregate.Cell
	values  []types.Value
}

func (g *grouping) open(store *state.Store, setStore func(int) *state.Store) *groups {
	r := &groups{grouping: g, added: g.newCells(), cache: state.CacheOf(store, codec.Func(func(dst []byte, v group) ([]byte, error) {
		return g.appendCells(wire.AppendVarints(dst, v.rows, v.expired, v.members, v.time), v.cells), nil
	}, func(src []byte) (group, error) {
		in := wire.Cursor{Rest: src}
		v := group{in.Varint(), in.Varint(), in.Varint(), in.Varint(), g.newCells()}
		g.readCells(&in, v.cells)
		return v, in.Err()
	}))}
	for i := range g.sets {
		r.members = append(r.members, members.Open(setStore(i)))
	}
	return r
}

func (r *groups) Add(e relation.Entry) (int64, relation.Effect, error) {
	g, found := r.cache.Lend(e.Key)
	if !found {
		g = group{time: e.Time, cells: r.newCells()}
	}
	in := wire.Cursor{Rest: e.Value}
	g.rows += in.Varint()
	g.expired += in.Varint()
	g.time = max(g.time, e.Time)
	clear(r.added)
	r.readCells(&in, r.added)
	r.merge(g.cells, r.added)
	err := cmp.Or(in.Err(), r.addMembers(e.Key, &g, in))
	switch {
	case err != nil:
		return 0, 0, err
	case g.rows < g.expired:
		return 0, 0, relation.ErrNeverAsserted
	case g.rows == 0 && g.members == 0:
		r.cache.Delete(e.Key)
	default:
		r.cache.Put(e.Key, g)
	}
	if g.rows > 0 && g.rows == g.expired {
		return g.time, relation.Spent, nil
	}
	return g.time, relation.MayDiffer, nil
}

func (r *groups) addMembers(key []byte, g *group, in wire.Cursor) (err error) {
	if len(in.Rest) == 0 {
		return nil
	}
	for _, set := range r.members {
		set.Load(key)
	}
	for count := 1; len(in.Rest) > 0 && err == nil; count++ {
		weight := in.Varint()
		member := wire.Cursor{Rest: in.Take(in.Uvarint())}
		set, mask := member.Uvarint(), member.Uvarint()
		if member.Broken || set >= uint64(len(r.sets)) {
			return wire.ErrMalformed
		}
		err = r.weigh(g, int(set), member.Rest, mask, weight)
		if count%membersPerSave == 0 {
			r.saveMembers()
		}
	}
	r.saveMembers()
	return err
}

// membersPerSave keeps a group's head, which is a sorted slice, short.
const membersPerSave = 256

func (r *groups) saveMembers() {
	for _, set := range r.members {
		set.Save()
	}
}

// weigh adds to some of a member's weights. Of events, only whether there has been one is kept.
func (r *groups) weigh(g *group, set int, member []byte, mask uint64, weight int64) error {
	kept := &r.members[set].Sets[0]
	stored, found := kept.Get(member)
	var (
		weights          []byte
		flipped, present uint64
	)
	in := wire.Cursor{Rest: stored}
	for slot := range r.sets[set].filters {
		was := in.Varint()
		is := was + weight*int64(mask>>slot&1)
		if is < 0 {
			return relation.ErrNeverAsserted
		}
		if r.appends {
			is = min(is, 1)
		}
		flipped, present = flipped|uint64(min(was, 1)^min(is, 1))<<slot, present|uint64(is)
		weights = binary.AppendVarint(weights, is)
	}
	switch {
	case present == 0:
		kept.Remove(member)
		g.members--
	case !found:
		kept.Add(member, weights)
		g.members++
	case !bytes.Equal(weights, stored):
		kept.Replace(member, weights)
	}
	if flipped == 0 || r.sets[set].extremes {
		return nil
	}
	return r.addMember(g.cells, set, member, flipped, int64(cmp.Compare(weight, 0)))
}

func (r *groups) Result(key []byte) (_ types.Row, hasRows bool, err error) {
	g, _ := r.cache.Get(key)
	if g.rows == 0 {
		return "", false, nil
	}
	r.values, err = r.key.UnpackKey(r.values[:0], key)
	var overflow error
	r.values, overflow = r.appendResults(r.values, g.cells)
	for i, c := range r.calls {
		if c.set >= 0 && c.Extreme != 0 {
			r.values[len(r.key.Fields)+i] = r.extreme(key, c)
		}
	}
	r.values = append(r.values, types.Null)
	if overflow != nil {
		r.values[len(r.values)-1] = types.Value{S: overflow.Error()}
	}
	return r.row.Layout.Pack(r.values[:len(r.row.Fields)]...), true, err
}

func (r *groups) extreme(key []byte, c totalCall) types.Value {
	r.members[c.set].Load(key)
	set := &r.members[c.set].Sets[0]
	if set.Len() > 0 && c.Extreme > 0 {
		last := set.Last()
		r.members[c.set].Save() // it may have found a closer bound
		return c.Input.ReadKey(&wire.Cursor{Rest: last})
	}
	for first := range set.From(nil) {
		return c.Input.ReadKey(&wire.Cursor{Rest: first})
	}
	return types.Null
}

func (r *groups) Forget(key []byte) (done bool) {
	r.cache.Delete(key)
	done = true
	for _, set := range r.members {
		done = set.ClearSome(key) && done
	}
	return done
}
