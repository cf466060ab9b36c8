package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// RekeyTimer converts the user's key within any key of a store of timers or deadlines. It is not
// for a join's, whose index has more.
func RekeyTimer(key []byte, convert plan.Conversion) ([]byte, error) {
	userKey, found, err := KeyInTimers(key)
	if !found || err != nil {
		return key, err
	}
	converted, err := convert(userKey)
	if key[0] == indexTag && len(key) == len(indexPrefix(userKey))+timerKeyStart-1 { // else it is under its owner
		return append(indexPrefix(converted), key[len(indexPrefix(userKey)):]...), err
	}
	return slices.Concat(key[:len(key)-len(userKey)], converted), err
}
