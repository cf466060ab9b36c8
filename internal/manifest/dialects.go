package manifest

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A schema that gains a comment has a new ID, which the registry's framing writes into every
// key. Each would then miss its state and its home, and no longer replace its own records in
// a compacted output. So the codec of a key keeps, for the generation, the dialect in which it
// first wrote.
//
// To strip the ID was turned down. What the first release stored would have to be rewritten
// and moved, and no key would hash as its producer's did, so every input would be carried.

// A Dialect is that of one part of a key. See encoding.Dialects.
type Dialect struct {
	Family string `json:"family"`
	Name   string `json:"name"`
}

// These begin the places that go by Kafka's names, and by the topology's.
const (
	topicPlace, homePlace        = "topic ", "home of "
	storePlace, repartitionPlace = "store ", "repartition "
)

// A speaker is a store or a topic whose keys have dialects.
type speaker struct {
	place string
	parts []encoding.Spoken
	store *plan.Store // or nil
	topic *plan.Topic // nil unless it is external
}

// speakersOf leaves out what an arrangement adds, and inputs whose keys are only decoded.
func speakersOf(g *plan.Graph) (all []speaker) {
	add := func(place string, keys, values plan.Codec, store *plan.Store, topic *plan.Topic) {
		if parts := slices.Concat(keys.Encoding.InKey(nil), values.Encoding.InValue()); len(parts) > 0 {
			all = append(all, speaker{place, parts, store, topic})
		}
	}
	for _, s := range g.Stores {
		add(storePlace+s.Name, s.Keys, s.Values, s, nil)
	}
	for _, t := range g.Topics {
		switch {
		case t.Role == plan.Repartition && t.Carries == nil:
			add(repartitionPlace+t.Name, t.Keys, t.Values, nil, nil)
		case t.Role == plan.External && (t.Home != nil || t.Feeds != nil || len(t.Writers) > 0):
			add(topicPlace+t.Kafka, t.Keys, plan.Codec{}, nil, t)
		}
	}
	return all
}

// homeSpeakers has, for each topic with a home, the codec whose bytes are hashed. That may be
// another topic's, and another in the next version.
func homeSpeakers(g *plan.Graph) (all []speaker) {
	for _, h := range g.Homes {
		parts := h.Keys[0].Encoding.InKey(nil)
		for _, t := range h.Inputs() {
			if len(parts) > 0 {
				all = append(all, speaker{place: homePlace + t.Kafka, parts: parts})
			}
		}
	}
	return all
}

// RecallDialects has a bound graph's codecs write keys as the app does, for a command.
func (m *Manifest) RecallDialects(g *plan.Graph) error { return m.recall(speakersOf(g)) }

// recall has the codecs keep the dialects that are recorded. A part of another family has
// other bytes anyway, which the review judges.
func (m *Manifest) recall(speakers []speaker) error {
	for _, s := range speakers {
		recorded := m.Dialects[s.place]
		for i, part := range s.parts[:min(len(s.parts), len(recorded))] {
			if recorded[i].Family == part.Family() && !part.Keep(recorded[i].Name) {
				return errTwoDialects(s.place)
			}
		}
	}
	return nil
}

// speakAlike reports whether two codecs of one encoding write the same dialects.
func (r *review) speakAlike(a, b plan.Codec) bool {
	own := func(part encoding.Spoken) string {
		name, err := part.Own()
		r.fail(err)
		return name
	}
	return slices.EqualFunc(a.Encoding.InKey(nil), b.Encoding.InKey(nil), func(a, b encoding.Spoken) bool { return own(a) == own(b) })
}

func errTwoDialects(place string) error {
	return refuse("the keys of the %s were first written under another schema ID, or by another release, than other keys that now have the same codec: "+
		"make a codec for each, as the version before did, or %s", place, rebuild)
}

// holdDialects records those of some speakers, and has their codecs keep them.
func (r *review) holdDialects(speakers []speaker) error {
	if err := r.was.recall(speakers); err != nil {
		return err
	}
	if r.was.Migrating() {
		if err := r.inheritDialects(speakers); err != nil {
			return err
		}
	}
	for _, s := range speakers {
		dialects := make([]Dialect, len(s.parts))
		for i, part := range s.parts {
			name, err := part.Own()
			if err != nil {
				return err
			}
			part.Keep(name)
			dialects[i] = Dialect{part.Family(), name}
		}
		if r.is.Dialects == nil {
			r.is.Dialects = map[string][]Dialect{}
		}
		r.is.Dialects[s.place] = dialects
	}
	return nil
}
