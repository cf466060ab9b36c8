package tables

import (
	"bytes"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/state"
)

// sets is the reducer of an aggregate that keeps each group's members, in its first set.
//
// If the result is read from only the first few, the second set has the last of those as of
// the latest reading. A change beyond that cutoff leaves the result as it is.
type sets[R any] struct {
	group *members.Group
	apply func(*members.Set, relation.Swap) error
	read  reading[R]
}

// A reading returns a result, and its cutoff if it has one.
type reading[R any] func(*members.Set) (result R, cutoff []byte, _ error)

func reducerOfSets[R any](apply func(*members.Set, relation.Swap) error, read reading[R]) func(*state.Store) relation.Reducer[R] {
	return func(store *state.Store) relation.Reducer[R] { return sets[R]{members.Open(store), apply, read} }
}

func (r sets[R]) load(group []byte) *members.Set {
	r.group.Load(group)
	return &r.group.Sets[0]
}

func (r sets[R]) Add(e relation.Entry) (int64, relation.Effect, error) {
	set := r.load(e.Key)
	if r.group.IsNew() || r.group.Time < e.Time {
		r.group.Time = e.Time
	}
	swap, err := relation.SwapOf(e.Value)
	if err == nil {
		err = r.apply(set, swap)
	}
	if err == nil {
		r.group.Save()
	}
	cutoff := r.cutoff()
	within := func(member []byte) bool { return member != nil && bytes.Compare(member, cutoff) <= 0 }
	if cutoff == nil || within(swap.Out) || within(swap.In) {
		return r.group.Time, relation.MayDiffer, err
	}
	return r.group.Time, relation.Unchanged, err
}

func (r sets[R]) cutoff() []byte {
	if cutoffs := &r.group.Sets[1]; cutoffs.Len() > 0 {
		return cutoffs.Last()
	}
	return nil
}

// setCutoff reports whether it was another.
func (r sets[R]) setCutoff(cutoff []byte) bool {
	was, cutoffs := r.cutoff(), &r.group.Sets[1]
	if bytes.Equal(was, cutoff) {
		return false
	}
	if was != nil {
		cutoffs.Remove(was)
	}
	if cutoff != nil {
		cutoffs.Add(cutoff, []byte{})
	}
	return true
}

func (r sets[R]) Result(group []byte) (result R, hasRows bool, err error) {
	set := r.load(group)
	var cutoff []byte
	if hasRows = set.Len() > 0; hasRows {
		result, cutoff, err = r.read(set)
	}
	if r.setCutoff(cutoff) {
		r.group.Save()
	}
	return result, hasRows, err
}

const forgottenAtOnce = 256

func (r sets[R]) Forget(group []byte) bool {
	set := r.load(group)
	var keys [][]byte
	for key := range set.From(nil) {
		keys = append(keys, bytes.Clone(key))
		if len(keys) == forgottenAtOnce {
			break
		}
	}
	for _, key := range keys {
		set.Remove(key)
	}
	r.setCutoff(nil)
	r.group.Save()
	return len(keys) < forgottenAtOnce
}
