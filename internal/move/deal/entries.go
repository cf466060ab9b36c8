package deal

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
)

const finishFirst = "a run with --until-end finishes"

var (
	errNoLayout  = errors.New("nothing says which key each of its entries belongs to")
	errPaused    = errors.New("a record is half processed, and " + finishFirst + " it")
	errTasksOwn  = errors.New("its entries belong to a task and not to a key, as those of Storm's windows do, and all after Local or a grouping that is not by key")
	errOtherKeys = errors.New("its keys are not of the type of its records' keys, so its entries belong to a task and not to a key, unless processor.Owned says to which")
	errLoose     = errors.New("its entries mean nothing apart from the task that made them, so they can be neither loaded nor given new keys")
)

// entries is the Dealer of any store but one of pending calls.
type entries struct {
	layout
	seating
	recast plan.Recaster
	// spell is nil if the keys are not those of the records.
	spell func(key []byte) ([]byte, error)
	// doubted means that a key counts as a record's only if it lay at its home.
	doubted bool
	// last is the key whose home was last found. A key's entries tend to be side by side.
	last struct {
		key        []byte
		from, home int32
		found      bool
	}
}

func newEntries(l layout, seats seating) *entries {
	d := &entries{layout: l, seating: seats}
	if l.Recast != nil && seats.moves {
		d.recast = l.Recast()
	}
	switch t := seats.topic; {
	case t == nil:
	case t.Home == nil:
		d.spell = func(key []byte) ([]byte, error) { return key, nil }
	case t.Home.Speller(l.Keys) != nil:
		d.spell, d.doubted = spellerOrAsItIs(t.Home, l.Keys), l.chosen
	case !l.chosen: // a processor has promised to keep keys, and has changed their type
		d.spell, d.doubted = spellerOrAsItIs(t.Home, l.Keys), true
	}
	return d
}

func (d *entries) Deal(e Entry, give func(to int32, key, value []byte)) error {
	switch {
	case d.stays(e.From):
		give(e.From, e.Key, e.Value)
		return nil
	case e.From == Nowhere && (d.Recast != nil || d.kind == plan.Paused):
		return errLoose
	case d.kind == plan.Paused:
		return errPaused
	case d.Owner == nil:
		return errNoLayout
	case d.recast != nil:
		return d.dealRecast(e, give)
	}
	return d.place(e, give)
}

func (d *entries) dealRecast(e Entry, give func(to int32, key, value []byte)) (failure error) {
	err := d.recast(e.From, e.Key, e.Value, func(key, value []byte) {
		if failure == nil {
			failure = d.place(Entry{e.From, key, value}, give)
		}
	})
	return errors.Join(err, failure)
}

func (d *entries) place(e Entry, give func(to int32, key, value []byte)) error {
	owner, owned, err := d.Owner(e.Key)
	switch {
	case err != nil:
		return fmt.Errorf("reading the key %.200q: %w", e.Key, err)
	case !owned, d.copiesAll():
		d.copy(e, give)
		return nil
	}
	if last := &d.last; !last.found || last.from != e.From || !bytes.Equal(last.key, owner) {
		last.home, err = d.homeOf(e.From, owner)
		last.key, last.from, last.found = append(last.key[:0], owner...), e.From, err == nil
	}
	if err == nil {
		give(d.last.home, e.Key, e.Value)
	}
	return err
}

func (d *entries) copiesAll() bool { return d.Copied && d.topic == nil }

func (d *entries) homeOf(from int32, key []byte) (int32, error) {
	switch {
	case from == Nowhere && d.heirs == 1:
		return 0, nil
	case d.topic == nil:
		return 0, errTasksOwn
	case d.spell == nil:
		return 0, errOtherKeys
	}
	spelt, err := d.spell(key)
	if err != nil {
		return 0, fmt.Errorf("reading the key %.200q: %w", key, err)
	}
	if was := d.was; d.doubted && from != Nowhere && was.Rules != 0 && was.Rules.Placing(spelt, from, was.Width) == 0 {
		return 0, fmt.Errorf("task %d has the key %s and gets no records with that key, so its entries belong to a task and not to a key", from, d.show(key))
	}
	return partition.Of(ruleOf(d.topic), spelt, d.heirs), nil
}
