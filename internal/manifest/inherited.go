package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// inheritDialects has the codecs keep those of the first release, which recorded none. Where
// that had several, a store's own keys show which. The others follow a store of their family,
// as its keys lie where theirs were hashed to.
func (r *review) inheritDialects(speakers []speaker) error {
	type silent struct {
		place string
		encoding.Dialects
	}
	var rest []silent
	byFamily := map[string]string{}
	for _, s := range speakers {
		for i, part := range s.parts {
			name, err := part.Released(nil)
			if err == nil && name == "" && s.store != nil {
				name, err = r.storedDialect(s.store, i)
			}
			switch {
			case err != nil:
				return err
			case name == "":
				rest = append(rest, silent{s.place, part})
			case !part.Keep(name):
				return errTwoDialects(s.place)
			}
			byFamily[part.Family()] = cmp.Or(byFamily[part.Family()], name)
		}
	}
	for _, part := range rest {
		if name := byFamily[part.Family()]; name != "" {
			part.Keep(name) // or it has kept that of a store which shares it
		}
	}
	return r.err
}

// A finding is a dialect, or why the codec cannot write the one that a key has.
type finding struct{ name, fault string }

// storedDialect returns that of one part of a store's keys, or nothing if no key shows it.
func (r *review) storedDialect(s *plan.Store, part int) (string, error) {
	owners, ok := s.Erasable()
	if !ok || s.Changelog == nil || r.was.Stores[s.Name] == nil {
		return "", nil
	}
	find := func(stored []byte) finding {
		parts := owners.Keys.Encoding.InKey(recordKey(owners.At, stored))
		if part >= len(parts) || r.err != nil {
			return finding{}
		}
		name, err := parts[part].Released(parts[part].Bytes)
		if errors.As(err, new(retryable.Error)) {
			r.fail(err)
		} else if err != nil {
			return finding{fault: err.Error()}
		}
		return finding{name: name}
	}
	lastWritten := map[finding]int64{}
	starts, ends := r.boundsOf(s.Changelog.Kafka)
	r.visit(s.Changelog.Kafka, starts, ends, func(_ int32, raw *record.Raw) bool {
		if f := find(raw.Key); f != (finding{}) {
			lastWritten[f] = max(lastWritten[f], raw.Time)
		}
		return r.err == nil
	})
	found := slices.SortedFunc(maps.Keys(lastWritten), func(a, b finding) int { // the newest first
		return cmp.Or(cmp.Compare(lastWritten[b], lastWritten[a]), cmp.Compare(b.name, a.name), cmp.Compare(a.fault, b.fault))
	})
	if len(found) > 1 || len(found) == 1 && found[0].fault != "" {
		found = slices.DeleteFunc(found, func(f finding) bool {
			return !r.holds(s.Changelog.Kafka, func(key, _ []byte) bool { return find(key) == f })
		})
	}
	switch main := r.mainStore(s.Name); {
	case r.err != nil, len(found) == 0:
		return "", r.err
	case found[0].fault != "":
		return "", refuse("the store %q has keys that this version would not find again, since %s: go back to their schema, or %s", main, found[0].fault, rebuild)
	case len(found) > 1 && !r.abandons(s.Name):
		return "", refuse("the store %[1]q has keys under several schema IDs, so an earlier release has begun some of them afresh: %[2]s; "+
			"or give --abandon %[1]s, to go on with those under the ID %[3]s alone", main, rebuild, found[0].name)
	}
	return found[0].name, nil
}

// recordKey cuts one out of a store's key in the first release's layouts, or returns nil.
func recordKey(at plan.Split, stored []byte) []byte {
	const paneBytes, timeBytes = 14, 8
	c := wire.Cursor{Rest: stored}
	switch at {
	case plan.ByKey:
	case plan.ByPane:
		c.Take(paneBytes)
	case plan.ByTimer:
		c.Take(1 + timeBytes)
	case plan.ByJoinSide:
		if c.Uvarint() == 1 { // it waits for a match
			c.Take(timeBytes)
		}
		fallthrough
	case plan.ByMoment:
		c.Rest = c.Take(c.Uvarint())
	default:
		return nil
	}
	if c.Broken {
		return nil
	}
	return c.Rest
}
