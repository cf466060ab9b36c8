package task

import (
	"encoding/binary"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// These read the task's own layouts for package deal, while no task runs.

// KeyInTimers returns the user's key in any key of a store of timers or deadlines. The last mark has none.
func KeyInTimers(key []byte) (userKey []byte, found bool, _ error) {
	c := wire.Cursor{Rest: key}
	switch c.Byte() {
	case timerTag:
		c.Take(timerKeyStart - 1)
	case deadlineTag, armedTag:
	case indexTag:
		owner := c.Take(c.Uvarint())
		c.Take(timerKeyStart - 1)
		if len(c.Rest) == 0 {
			return owner, true, c.Err()
		}
	case lastMarkTag:
		return nil, false, nil
	default:
		return nil, false, wire.ErrMalformed
	}
	return c.Rest, true, c.Err()
}

// CutTimer reads a timer's key in its store, and reports false for any other key there.
func CutTimer(key []byte) (userKey []byte, at int64, isTimer bool) {
	if len(key) < timerKeyStart || key[0] != timerTag {
		return nil, 0, false
	}
	return key[timerKeyStart:], int64(binary.BigEndian.Uint64(key[1:]) ^ 1<<63), true
}

// StoredTimer returns the entry of a timer that has just been set.
func StoredTimer(userKey []byte, at int64) (key, value []byte) {
	return new(Timers).key(userKey, at), binary.AppendVarint(nil, 0)
}

// OrderDealing is for the store of a table's Order.
func OrderDealing(table *plan.Store) plan.Dealing {
	return plan.Dealing{Keys: table.Keys, Owner: func(key []byte) ([]byte, bool, error) {
		c := wire.Cursor{Rest: key}
		tag := c.Byte()
		return c.Rest, tag != keptKey[0], c.Err()
	}}
}

// CarriedKey returns the key that a carried record was read with, which may be null.
func CarriedKey(key []byte) ([]byte, error) {
	var partition, offset, writtenAt int64
	key, err := wire.CutVarints(key, &partition, &offset, &writtenAt)
	if len(key) == 0 {
		return nil, err
	}
	return key[1:], nil
}

// IsPending reports whether a timer with that value has yet to fire.
func IsPending(value []byte) bool {
	bits, _ := binary.Varint(value)
	return bits&fired == 0
}

// DeadlineKey returns the key under which a store's Expiry has a varint of a key's deadline.
func DeadlineKey(userKey []byte) []byte { return append([]byte{deadlineTag}, userKey...) }

// StoredDeadline gives the entries of a store's Expiry for a key that was first put at some time.
func StoredDeadline(s *plan.Store, userKey []byte, putAt int64, give func(key, value []byte)) {
	deadline := putAt + s.FirstTTL.Milliseconds()
	give(DeadlineKey(userKey), binary.AppendVarint(nil, deadline))
	give(new(Timers).key(userKey, deadline), binary.AppendVarint(nil, notDrained))
}
