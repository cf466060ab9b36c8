package deal

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire"
)

// A layout is a store's plan.Dealing, with all filled in that its split implies. Its Owner takes
// a whole stored key, and is nil if nothing says how to read one.
type layout struct {
	plan.Dealing
	kind plan.StoreKind
	// chosen means that a processor has chosen the keys, which then need not be its records'.
	chosen bool
}

type ownerFunc = func(key []byte) (owner []byte, owned bool, _ error)

// owners has the splits that need no word from an operator. That of timers is for the key that one was set with.
var owners = map[plan.Split]ownerFunc{
	plan.ByKey:       whole,
	plan.ByOwnKey:    whole,
	plan.ByTask:      whole,
	plan.ByTimer:     whole,
	plan.ByGroup:     sweep.SizedOwner,
	plan.ByMoment:    sweep.SizedOwner,
	plan.ByJoinSide:  inJoinSide,
	plan.ByJoinTimer: inJoinTimer,
}

func layoutOf(s *plan.Store) layout {
	l, timed := keysOf(s)
	if timed {
		return l.ofTimers()
	}
	return l
}

// keysOf returns, for a store that is timed, the layout of the keys that its timers are set with.
func keysOf(s *plan.Store) (_ layout, timed bool) {
	if main := served(s); main != s {
		return layoutOf(main), true
	}
	l, at := layout{Dealing: s.Dealing, kind: s.Kind, chosen: s.Dealing.Chosen}, plan.Owners{At: s.Split, Keys: s.Keys}
	if s.Owners != nil && s.Owners.At != "" {
		at = *s.Owners
	}
	if l.Owner == nil {
		l.Owner = owners[at.At]
		l.chosen = s.Split == plan.ByOwnKey || s.Kind == plan.Timers && s.Owners == nil
	}
	if l.Keys.Typed == nil {
		l.Keys = at.Keys
	}
	l.Copied = l.Copied || s.Kind == plan.Ticks || isSinks(s)
	return l, s.Kind == plan.Timers || s.Kind == plan.Ticks || at.At == plan.ByTimer
}

// served returns the store whose deadlines one has, or else that one itself.
func served(s *plan.Store) *plan.Store {
	if i := slices.IndexFunc(s.Stage.Stores, func(main *plan.Store) bool { return main.Expiry == s }); i >= 0 {
		return s.Stage.Stores[i]
	}
	return s
}

// ofTimers returns the layout of the timers and deadlines that are set with such keys. Of two
// deadlines or marks the later stands, and of two timers the one that has an index.
func (l layout) ofTimers() layout {
	l.Merge = plan.Highest
	if inner := l.Owner; inner != nil {
		l.Owner = func(key []byte) ([]byte, bool, error) {
			userKey, found, err := task.KeyInTimers(key)
			if !found || err != nil {
				return nil, false, err
			}
			return inner(userKey)
		}
	}
	return l
}

func whole(key []byte) (_ []byte, owned bool, _ error) { return key, true, nil }

func inJoinSide(key []byte) (_ []byte, owned bool, _ error) {
	const timeBytes = 8
	c := wire.Cursor{Rest: key}
	if c.Byte() == 1 { // it waits for a match
		c.Take(timeBytes)
	}
	return sweep.SizedOwner(c.Rest)
}

func inJoinTimer(key []byte) (_ []byte, owned bool, _ error) {
	owner, owned := sweep.OwnerOf(plan.ByJoinTimer, key)
	if owner == nil {
		return nil, false, wire.ErrMalformed
	}
	return owner, owned, nil
}

// show writes a record key for people.
func (l layout) show(key []byte) string {
	if l.Keys.Decode != nil {
		decoded, decodeErr := l.Keys.Decode(key)
		text, err := json.Marshal(decoded)
		if decodeErr == nil && err == nil {
			return fmt.Sprintf("%.200s", text)
		}
	}
	return fmt.Sprintf("%.200q", key)
}
