package deal

import (
	"bytes"
	"fmt"
	"iter"
)

func (d *entries) Gather(_ int32, dealt iter.Seq[Entry], put func(key, value []byte)) error {
	var (
		held  Entry
		holds bool
		rival rivalry
	)
	for e := range dealt {
		err := d.checkRivals(&rival, e)
		switch {
		case err != nil:
		case holds && bytes.Equal(held.Key, e.Key):
			e.Value, err = d.settle(held, e)
		case holds:
			put(held.Key, held.Value)
		}
		if err != nil {
			return err
		}
		// Nothing is put as nil, which would be a deletion.
		held, holds = Entry{e.From, append(orEmpty(held.Key)[:0], e.Key...), append(orEmpty(held.Value)[:0], e.Value...)}, true
	}
	if holds {
		put(held.Key, held.Value)
	}
	return nil
}

func orEmpty(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// A rivalry is the last record key that was seen, and the task that had it.
type rivalry struct {
	key   []byte
	from  int32
	found bool
}

// checkRivals refuses a record key that two tasks had. Even entries that differ would not fit
// together, as each task has made its own without the other's records.
func (d *entries) checkRivals(last *rivalry, e Entry) error {
	if d.Merge != nil || d.copiesAll() || !d.moves || e.From == Nowhere {
		return nil
	}
	owner, owned, err := d.Owner(e.Key)
	switch {
	case err != nil, !owned:
		return err
	case last.found && last.from != e.From && bytes.Equal(last.key, owner):
		return fmt.Errorf("tasks %d and %d both have the key %s, as its records have come to both, and nothing says how to merge the two",
			min(last.from, e.From), max(last.from, e.From), d.show(owner))
	}
	*last = rivalry{append(last.key[:0], owner...), e.From, true}
	return nil
}

// settle returns the value of a key that has been dealt twice.
func (d *entries) settle(earlier, later Entry) ([]byte, error) {
	owner, owned, err := d.Owner(later.Key)
	if err != nil || d.Merge == nil || later.From == Nowhere && owned && !d.copiesAll() {
		return later.Value, err
	}
	merged, err := d.Merge(earlier.Value, later.Value)
	if err != nil {
		return nil, fmt.Errorf("merging the entries of the key %s: %w", d.show(owner), err)
	}
	return merged, nil
}
