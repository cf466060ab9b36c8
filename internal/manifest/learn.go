package manifest

import (
	"cmp"
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/record"
)

const (
	// A start reads a partition's backlog whole up to one size, and else another at each end.
	wholeBacklog, backlogEnd = 20_000, 1000
	// readEnd is the like for what an earlier release has read.
	readEnd = 100_000
)

// learn finds a home's rule from the state that an earlier release has left, and from the
// records that are waiting.
func (r *review) learn(h *plan.Home, recorded bool) {
	inputs := h.Inputs()
	switch {
	case len(inputs) == 0:
	case !recorded:
		r.learnFromState(h, inputs)
	case r.was.Unchecked && !r.earlierReleaseRuns():
		if stores := r.writtenStores(h, inputs); len(stores) > 0 && r.sampleStored(h, stores, inputs, h.Width).rules&h.Rules() == 0 {
			r.refuseLie(h, stores)
		}
	}
	for _, t := range inputs {
		if t.Partitions == h.Width && h.Width > 1 && r.is.Input(t).Carried == "" {
			r.learnFromBacklog(h, t)
		}
	}
}

// A sample is what some keys show.
type sample struct {
	rules partition.Rules
	keys  int
	// stray is the key that has left no rule.
	stray Stray
}

// A keyOf returns a record's key as its home hashes it, or nil if the record shows nothing.
type keyOf func(partition int32, raw *record.Raw) []byte

func storedKey(_ int32, raw *record.Raw) []byte { return raw.Key }

// inputKey passes over the records that no task would check.
func (r *review) inputKey(t *plan.Topic) keyOf {
	sieve := r.graph.SieveOf(t)
	return func(partition int32, raw *record.Raw) []byte {
		if raw.Key == nil || sieve.Catches(partition, raw) {
			return nil
		}
		key, err := t.Spell(raw.Key)
		if err != nil {
			return nil
		}
		return key
	}
}

// take reads a topic's partitions from some offsets on.
func (e *evidence) take(s *sample, name string, width int32, from, to []int64, keyOf keyOf) {
	if s.rules == 0 {
		return
	}
	e.visit(name, from, to, func(in int32, raw *record.Raw) bool {
		if key := keyOf(in, raw); key != nil {
			s.rules, s.keys, s.stray = s.rules.Placing(key, in, width), s.keys+1, Stray{Partition: in, Offset: raw.Offset}
		}
		return s.rules != 0
	})
}

// takeEnds takes all of each span that is no longer than whole, and else so much at each end.
func (r *review) takeEnds(s *sample, t *plan.Topic, width int32, from, to []int64, whole, each int64) {
	headEnds, tailStarts := slices.Clone(to), slices.Clone(to)
	for i := range min(len(from), len(to)) {
		if to[i]-from[i] > whole {
			headEnds[i], tailStarts[i] = from[i]+each, to[i]-each
		}
	}
	r.take(s, t.Kafka, width, from, headEnds, r.inputKey(t))
	r.take(s, t.Kafka, width, tailStarts, to, r.inputKey(t))
}

// learnFromBacklog looks ahead of the tasks. They would find a stray too,
// but by then its home might have gone on to later records.
func (r *review) learnFromBacklog(h *plan.Home, t *plan.Topic) {
	input := r.is.Input(t)
	if input.ID != "" && input.ID != idOf(t) { // it has been replaced
		return
	}
	next, ends := r.next(t.Kafka, &input), r.stableEnds(t.Kafka)
	switch begins := r.was.isNew() && input.Start == nil && !t.IsReference(); {
	case len(next) != len(ends), begins && r.Start.Latest:
		return
	case begins && !r.Start.Time.IsZero():
		next = r.after(t.Kafka, r.Start.Time)
	}
	if at := input.Stray; at != nil && int(at.Partition) < len(next) && next[at.Partition] <= at.Offset {
		r.is.carryFor(t, *at, "was not at its home before the last replay")
		return
	}
	s := sample{rules: h.Rules()}
	r.takeEnds(&s, t, h.Width, next, ends, wholeBacklog, backlogEnd)
	if s.rules == 0 {
		r.is.carryFor(t, s.stray, misplacedBy(h.Rules()))
	} else {
		h.Narrow(s.rules)
	}
}

// learnFromState is for state that was stored before homes were recorded, and so lies
// wherever its producers put the keys.
func (r *review) learnFromState(h *plan.Home, inputs []*plan.Topic) {
	stores := r.writtenStores(h, inputs)
	if len(stores) == 0 {
		return
	}
	// An input may have grown since it was last read.
	width, read := min(h.Width, r.topic(stores[0].Changelog.Kafka).Partitions), int32(0)
	for _, t := range inputs {
		read = max(read, int32(len(r.allPositions()[t.Kafka])))
	}
	s := r.sampleStored(h, stores, inputs, width)
	if s.rules == 0 && read > 0 && read < width {
		s, width = r.sampleStored(h, stores, inputs, read), read
	}
	if s.rules == 0 {
		r.refuseLie(h, stores)
		return
	}
	h.Pin(width, cmp.Or(s.rules&h.Rules(), s.rules), h.Topics[0])
}

func (r *review) writtenStores(h *plan.Home, inputs []*plan.Topic) []*plan.Store {
	return slices.DeleteFunc(slices.Clone(h.Stores), func(s *plan.Store) bool {
		stored := r.was.Stores[s.Name]
		return stored == nil || !r.written(s.Changelog.Kafka) ||
			!slices.ContainsFunc(inputs, func(t *plan.Topic) bool { _, fed := stored.Inputs[t.Kafka]; return fed })
	})
}

func (r *review) refuseLie(h *plan.Home, stores []*plan.Store) {
	if i := slices.IndexFunc(stores, func(s *plan.Store) bool { return r.holds(s.Changelog.Kafka, everyEntry) }); i >= 0 && !r.willPlace(h) {
		r.refuse("the store %q lies by no rule that Weir can compute, as when an earlier release has read %s while that grew, or its producers had "+
			"a partitioner of their own, or several, or spelt keys otherwise than its codec does: stop every instance and run `rescale`, which moves its keys "+
			"to their homes, or `replay --from earliest` to rebuild it; or use Local, if each task's own share is meant", r.mainStore(stores[i].Name), h.Inputs()[0].Kafka)
	}
}

// noteUnchecked has the state looked at again once the last instance of an earlier release has gone.
func (r *review) noteUnchecked() {
	checks := slices.ContainsFunc(r.graph.Homes, func(h *plan.Home) bool { return h.Topics[0].IsInput() })
	r.is.Unchecked = checks && (r.was.Unchecked || r.was.Migrating()) && r.earlierReleaseRuns()
}

// sampleStored goes by the stores' keys or, if those are not the records', by what has been read.
func (r *review) sampleStored(h *plan.Home, stores []*plan.Store, inputs []*plan.Topic, width int32) sample {
	s := r.sampleState(h, stores, width)
	if s.keys > 0 {
		return s
	}
	s = r.sampleRead(inputs, width)
	if s.rules == 0 && len(h.Topics) > 1 { // a join has refused the strays
		s.rules = partition.Only(inputs[0].Partitioner)
	}
	return s
}

func (r *review) sampleState(h *plan.Home, stores []*plan.Store, width int32) sample {
	s := sample{rules: partition.Any}
	for _, store := range stores {
		if store.Split != plan.ByKey || !store.Keys.Encoding.Writes(h.Keys[0].Encoding) || !r.speakAlike(store.Keys, h.Keys[0]) {
			continue
		}
		starts, ends := r.boundsOf(store.Changelog.Kafka)
		r.take(&s, store.Changelog.Kafka, width, starts, ends, storedKey)
	}
	return s
}

func (r *review) sampleRead(inputs []*plan.Topic, width int32) sample {
	s := sample{rules: partition.Any}
	for _, t := range inputs {
		input := r.was.Input(t)
		starts, _ := r.boundsOf(t.Kafka)
		from := slices.Clone(starts)
		for i := range min(len(from), len(input.Start)) {
			from[i] = max(from[i], input.Start[i])
		}
		r.takeEnds(&s, t, width, from, r.next(t.Kafka, &input), 2*readEnd, readEnd)
	}
	return s
}

var errEarlierRelease = errors.New("an input must be carried, which instances of an earlier release of Weir cannot do: upgrade or stop them")

// earlierReleaseRuns reports whether a member would take no notice of a new arrangement.
func (e *evidence) earlierReleaseRuns() bool {
	return e.anotherMember(func(report *assign.Report) bool { return !report.Arranges })
}

// sorts begins to keep a repartition in order as soon as every instance can, and then goes
// on, as its shelf may always have records.
func (r *review) sorts(t *plan.Topic, needed bool) bool {
	return r.was.sorts(t) || needed && (r.was.isNew() || !r.earlierReleaseRuns())
}

func (m *Manifest) sorts(t *plan.Topic) bool {
	q := m.Input(t).Queue
	return q != nil && q.Shelf != ""
}
