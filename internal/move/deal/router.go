package deal

import (
	"errors"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task"
)

// A Router says which task gets a record that waited in a repartition's partition.
type Router func(from int32, key []byte) (to int32, _ error)

var errOwnGrouping = errors.New("a function of the app's own has chosen the tasks of its records")

// Repartition returns the router of one whose records move, which may be a carrier's.
func (c Change) Repartition(t *plan.Topic) Router {
	switch {
	case t.Carries != nil:
		return carrierRouter(t.Carries)
	case t.Home == nil && t.Hashed == nil && t.Grouping != "shuffle":
		return func(int32, []byte) (int32, error) { return 0, errOwnGrouping }
	}
	return routerOf(t)
}

func carrierRouter(input *plan.Topic) Router {
	route := routerOf(input)
	return func(from int32, carried []byte) (int32, error) {
		key, err := task.CarriedKey(carried)
		if err != nil {
			return 0, err
		}
		return route(from, key)
	}
}

// routerOf goes by the keys that an input or a repartition has. A record that any task may have
// goes by the one that had it.
func routerOf(t *plan.Topic) Router {
	hashed, width, rule := t.Hashed, widthOf(t), ruleOf(t)
	switch {
	case t.Home == nil:
	case t.IsInput():
		hashed = t.Spell
	default:
		hashed = spellerOrAsItIs(t.Home, t.Keys)
	}
	return func(from int32, key []byte) (int32, error) {
		if hashed == nil || key == nil {
			return max(from, 0) % width, nil
		}
		key, err := hashed(key)
		return partition.Of(rule, key, width), err
	}
}

// spellerOrAsItIs is for keys that are known to be records'. A task hashes one as it is if the
// home cannot spell it.
func spellerOrAsItIs(home *plan.Home, keys plan.Codec) func([]byte) ([]byte, error) {
	spell := home.Speller(keys)
	return func(key []byte) ([]byte, error) {
		if spell == nil {
			return key, nil
		}
		spelt, err := spell(key)
		if errors.Is(err, plan.ErrUnspelt) {
			return key, nil
		}
		return spelt, err
	}
}
