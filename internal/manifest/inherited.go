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
// that had several, a store's own keys show which, or else an output's. The others follow one
// of their family. But state lies where an input's keys were hashed to, and those have their
// producer's dialect.
func (r *review) inheritDialects(speakers []speaker) error {
	type silent struct {
		speaker
		part int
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
				rest = append(rest, silent{s, i})
			case !part.Keep(name):
				return errTwoDialects(s.place)
			}
			byFamily[part.Family()] = cmp.Or(byFamily[part.Family()], name)
		}
	}
	var inputs []silent
	for _, s := range rest {
		switch family := s.parts[s.part].Family(); {
		case s.topic == nil:
		case len(s.topic.Writers) > 0 && byFamily[family] == "":
			byFamily[family] = r.topicDialect(s.topic, s.part, r.stableEnds(s.topic.Kafka))
		case len(s.topic.Writers) == 0 && s.topic.Home != nil:
			inputs = append(inputs, s)
		}
	}
	keep := func(s silent, name string) {
		if name != "" {
			s.parts[s.part].Keep(name) // or it has kept that of another place which shares it
		}
	}
	for _, s := range rest {
		if !slices.ContainsFunc(inputs, func(input silent) bool { return input.topic == s.topic }) {
			keep(s, byFamily[s.parts[s.part].Family()])
		}
	}
	for _, s := range inputs {
		input := r.was.Input(s.topic)
		keep(s, cmp.Or(r.topicDialect(s.topic, s.part, r.next(s.topic.Kafka, &input)), byFamily[s.parts[s.part].Family()]))
	}
	return r.err
}

// topicDialect returns that of one part of the last keys before some offsets, or nothing if no
// key shows it. Where there are several, the codec's own goes first, and then the newest.
func (r *review) topicDialect(t *plan.Topic, part int, ends []int64) string {
	starts, _ := r.boundsOf(t.Kafka)
	from := slices.Clone(starts)
	for i := range min(len(from), len(ends)) {
		from[i] = max(from[i], ends[i]-backlogEnd)
	}
	lastWritten := map[finding]int64{}
	r.visit(t.Kafka, from, ends, func(_ int32, raw *record.Raw) bool {
		if f := r.findDialect(t.Keys, raw.Key, part); f.name != "" {
			lastWritten[f] = max(lastWritten[f], raw.Time)
		}
		return r.err == nil
	})
	found := newestFirst(lastWritten)
	if len(found) == 0 {
		return ""
	}
	if len(found) > 1 {
		own, err := t.Keys.Encoding.InKey(nil)[part].Own()
		r.fail(err)
		if slices.Contains(found, finding{name: own}) {
			return own
		}
	}
	return found[0].name
}

// checkInheritedHomes refuses a repartition whose dialect was guessed wrongly. The first
// release trimmed its records, so all that is left to see is where the keys lie.
func (r *review) checkInheritedHomes() {
	for _, h := range r.graph.Homes {
		if !r.was.Migrating() || len(h.Inputs()) > 0 || !slices.ContainsFunc(h.Keys[0].Encoding.InKey(nil), hadSeveral) {
			continue
		}
		for _, s := range h.Stores {
			if r.was.Stores[s.Name] != nil && !r.Abandons(s.Name) && r.liesElsewhere(s, h) && !r.willPlace(h) {
				r.refuse("the store %[1]q has keys in other tasks than the repartition %[2]q would bring them to, as when their schema has a new ID: "+
					"start this version once with the schema that the earlier release ran with; or run `rescale`; or %[3]s; or give --abandon %[1]s, if its keys are not its records'",
					r.mainStore(s.Name), h.Topics[0].Name, rebuild)
			}
		}
	}
}

func hadSeveral(part encoding.Spoken) bool {
	name, _ := part.Released(nil) // with no key, it asks nothing
	return name == ""
}

// liesElsewhere passes over a store that has shown the home's dialect itself.
func (r *review) liesElsewhere(s *plan.Store, h *plan.Home) (found bool) {
	owners, ok := s.Erasable()
	locator := r.graph.Locator(s)
	if !ok || locator == nil || s.Changelog == nil || owners.Keys.Encoding.Writes(h.Keys[0].Encoding) {
		return false
	}
	starts, ends := r.boundsOf(s.Changelog.Kafka)
	r.visit(s.Changelog.Kafka, starts, ends, func(in int32, raw *record.Raw) bool {
		if key := recordKey(owners.At, raw.Key); key != nil && raw.Value != nil {
			homes := locator.Homes(key)
			found = found || len(homes) > 0 && !slices.Contains(homes, in)
		}
		return !found
	})
	return found
}

// A finding is a dialect, or why the codec cannot write the one that a key has.
type finding struct{ name, fault string }

func (r *review) findDialect(keys plan.Codec, key []byte, part int) finding {
	parts := keys.Encoding.InKey(key)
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

func newestFirst(lastWritten map[finding]int64) []finding {
	return slices.SortedFunc(maps.Keys(lastWritten), func(a, b finding) int {
		return cmp.Or(cmp.Compare(lastWritten[b], lastWritten[a]), cmp.Compare(b.name, a.name), cmp.Compare(a.fault, b.fault))
	})
}

// storedDialect returns that of one part of a store's keys, or nothing if no key shows it.
func (r *review) storedDialect(s *plan.Store, part int) (string, error) {
	owners, ok := s.Erasable()
	if !ok || s.Changelog == nil || r.was.Stores[s.Name] == nil {
		return "", nil
	}
	find := func(stored []byte) finding { return r.findDialect(owners.Keys, recordKey(owners.At, stored), part) }
	lastWritten := map[finding]int64{}
	starts, ends := r.boundsOf(s.Changelog.Kafka)
	r.visit(s.Changelog.Kafka, starts, ends, func(_ int32, raw *record.Raw) bool {
		if f := find(raw.Key); f != (finding{}) {
			lastWritten[f] = max(lastWritten[f], raw.Time)
		}
		return r.err == nil
	})
	found := newestFirst(lastWritten)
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
	case len(found) > 1 && !r.Abandons(s.Name):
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
