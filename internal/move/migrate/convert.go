package migrate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/task/sweep"
	"github.com/weirstream/weir/internal/wire"
)

// A conversion is that of one store, which has its new name.
type conversion struct {
	Migrator
	manifest.Due
	// rekeyedTimers is shared with the others, as a processor's timers go with only one of its stores.
	rekeyedTimers map[*plan.Store]bool
}

// key and value convert one, and name the record key if they fail.
func (c conversion) key(key []byte) ([]byte, error) { return c.call(c.Keys, key, key) }

func (c conversion) value(key, value []byte) ([]byte, error) { return c.call(c.Values, key, value) }

func (c conversion) call(convert plan.Conversion, key, b []byte) (converted []byte, err error) {
	if convert == nil {
		return b, nil
	}
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
		}
		if err != nil && !errors.As(err, new(retryable.Error)) {
			err = refuse(c.Due, "at the key %s: %w", c.show(key), err)
		}
	}()
	return convert(b)
}

// show writes a key of the earlier form for people.
func (c conversion) show(key []byte) (shown string) {
	shown = fmt.Sprintf("%.200q", key)
	defer func() { _ = recover() }() // the codec may be what has failed
	decoded, decodeErr := c.From.Keys.Decode(key)
	text, err := json.Marshal(decoded)
	if decodeErr == nil && err == nil {
		shown = fmt.Sprintf("%.200s", text)
	}
	return shown
}

// isReviewed reports whether the review can judge what else has the store's bytes: nothing changes
// but the codec of the values, and it would see that.
func (c conversion) isReviewed() bool {
	return c.Keys == nil && !c.NewValues && c.From.Values.IsNamed()
}

// checkDependents refuses to change rows under a table that is made of them. That would be asked to
// withdraw rows which it never had.
func (c conversion) checkDependents(all []manifest.Due) error {
	for _, s := range c.Graph.Stores {
		if c.isReviewed() || !s.HoldsRows() || c.Cut.Stores[s.Name] == nil {
			continue
		}
		follows := slices.Contains(s.MadeFrom, c.Store.Name) || slices.Contains(plan.DerivationAt(s.Users()[0]).Tables, c.Store)
		keepsUp := func(d manifest.Due) bool { return d.Store == s && d.Converts() && (d.NewKeys || !c.NewKeys) }
		if follows && s != c.Store && !slices.ContainsFunc(all, keepsUp) {
			return refuse(c.Due, "the table %q is made from its rows as they were: migrate that too, if it only stores them; or else %s", s.Title(), orReplay)
		}
	}
	return nil
}

func (c conversion) apply(ctx context.Context) error {
	rekeyed, err := c.convertOwn(ctx)
	if err != nil {
		return err
	}
	for _, s := range c.Graph.Stores {
		beside := slices.ContainsFunc(c.Store.Users(), func(n *plan.Node) bool { return slices.Contains(n.Stores, s) })
		if s == c.Store || !beside || c.Cut.Stores[s.Name] == nil {
			continue
		}
		if err := c.convertCompanion(ctx, s, rekeyed); err != nil {
			return err
		}
	}
	c.convertQueues(rekeyed)
	return nil
}

// convertOwn reports whether the new keys are to go to their homes.
func (c conversion) convertOwn(ctx context.Context) (rekeyed bool, _ error) {
	h := c.Store.History
	convert := func(key, value []byte) ([]byte, error) {
		switch {
		case h.Collection != "": // it is a head
			return value, nil
		case h.Recode != nil:
			return h.Recode(key, value, c.value)
		}
		return c.value(key, value)
	}
	switch {
	case c.Cut.Stores[c.Store.Name] == nil:
		return false, nil
	case c.Keys != nil:
		return c.rekeyOwn(ctx, convert)
	}
	return false, c.rewrite(ctx, c.Store, func(_ int32, key, value []byte) (_, _ []byte, err error) {
		value, err = convert(key, value)
		return key, value, err
	})
}

func (c conversion) convertCompanion(ctx context.Context, s *plan.Store, rekeyed bool) error {
	var edit edit
	stored, suffix := c.Cut.Manifest.Stores[s.Name], strings.TrimPrefix(s.Name, c.Store.Name)
	switch {
	case s.Kind == plan.Timers:
		if c.Keys == nil || c.rekeyedTimers[s] || !s.Keys.Equals(c.Store.Keys) || !c.From.Keys.Encoding.Writes(stored.Keys) {
			return nil
		}
		if rekeyed && c.Store.Dealing.Chosen && !s.Dealing.Chosen {
			return refuse(c.Due, "its entries go to their owners, and the timers %q have none: list them with processor.OwnedTimers", s.Name)
		}
		c.rekeyedTimers[s], edit = true, c.editTimer
	case s.Kind != plan.Upkeep && s.Kind != plan.Paused, c.namesake(s.Name) != c.Store:
		return nil
	case suffix == plan.ItemsSuffix:
		edit = c.editItem
	case !slices.Contains(keysOnly, suffix):
		return c.checkUnaffected(ctx, s)
	case c.Keys == nil:
		return nil
	case suffix == "-sweeps", strings.HasSuffix(suffix, "-expiry"):
		edit = c.editTimer
	default:
		edit = c.editNote(s)
	}
	if err := c.rewrite(ctx, s, edit); err != nil {
		return err
	}
	c.Cut.Stores[s.Name].Rekeyed = rekeyed
	if suffix == plan.ItemsSuffix && len(stored.Keys.Parts) > 0 { // the review has yet to judge the members
		stored.Keys.Parts[0] = c.Store.Keys.Encoding
	} else {
		stored.Keys = s.Keys.Encoding
	}
	return nil
}

// keysOnly has the companions that know nothing of a store's values.
var keysOnly = []string{"-expiry", "-latest", "-latest-expiry", "-times", "-change-ids", "-sweeps", "-clock"}

func (c conversion) editTimer(_ int32, key, value []byte) (_, _ []byte, err error) {
	key, err = task.RekeyTimer(key, c.key)
	return key, value, err
}

// editNote is for a store whose keys end in a record's.
func (c conversion) editNote(s *plan.Store) edit {
	return func(_ int32, key, value []byte) (_, _ []byte, err error) {
		owner, owned := key, true
		if s.Dealing.Owner != nil {
			owner, owned, err = s.Dealing.Owner(key)
		}
		if !owned || err != nil {
			return key, value, err
		}
		converted, err := c.key(owner)
		return slices.Concat(key[:len(key)-len(owner)], converted), value, err
	}
}

func (c conversion) editItem(_ int32, key, value []byte) (_, _ []byte, _ error) {
	owner, _, err := sweep.SizedOwner(key)
	if err != nil {
		return nil, nil, err
	}
	converted, err := c.key(owner)
	if err != nil {
		return nil, nil, err
	}
	value, err = c.value(owner, value)
	return append(wire.AppendSized(nil, converted), key[len(wire.AppendSized(nil, owner)):]...), value, err
}

// checkUnaffected is for a companion in an operator's own layout.
func (c conversion) checkUnaffected(ctx context.Context, s *plan.Store) error {
	if c.isReviewed() && s.Kind != plan.Paused {
		return nil
	}
	log := c.Cut.Stores[s.Name]
	for partition := range log.Partitions() {
		for _, err := range c.Scratch.Entries(ctx, log, partition) {
			switch {
			case err != nil:
				return err
			case s.Kind == plan.Paused:
				return refuse(c.Due, "a record is half processed: %s", finishFirst)
			}
			return refuse(c.Due, "its rows are worked out from %q, which cannot be converted: %s", s.Name, orReplay)
		}
	}
	return nil
}
