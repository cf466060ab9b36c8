package tables

import (
	"bytes"

	"github.com/weirstream/weir/internal/relation"
	"github.com/weirstream/weir/internal/relation/members"
	"github.com/weirstream/weir/internal/state"
)

// sets is the reducer of an aggregate that keeps each group's members.
type sets[R any] struct {
	group *members.Group
	apply func(*members.Set, relation.Swap) error
	read  func(*members.Set) (R, error)
}

func reducerOfSets[R any](apply func(*members.Set, relation.Swap) error, read func(*members.Set) (R, error)) func(*state.Store) reducer[R] {
	return func(store *state.Store) reducer[R] { return sets[R]{members.Open(store), apply, read} }
}

func (r sets[R]) load(group []byte) *members.Set {
	r.group.Load(group)
	return &r.group.Sets[0]
}

func (r sets[R]) add(e relation.Entry) (int64, error) {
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
	return r.group.Time, err
}

func (r sets[R]) result(group []byte) (result R, hasRows bool, err error) {
	set := r.load(group)
	if set.Len() == 0 {
		return result, false, nil
	}
	result, err = r.read(set)
	return result, true, err
}

const forgottenAtOnce = 256

func (r sets[R]) forget(group []byte) bool {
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
	r.group.Save()
	return len(keys) < forgottenAtOnce
}
