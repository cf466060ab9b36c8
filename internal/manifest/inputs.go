package manifest

import (
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// checkUnused is for an app with no manifest. Offsets that Kafka's own tools have set are
// the user's choice of a start.
func (r *review) checkUnused() {
	for _, positions := range r.allPositions() {
		for _, p := range positions {
			if !p.Bare {
				r.refuse("the group %s has run, but %s is missing or empty, so nothing says what its stored data means: %s",
					r.graph.App.ID, r.graph.App.Manifest, rebuild)
			}
		}
	}
}

func (r *review) checkInternalTopics() {
	for _, t := range r.graph.TopicsWhere((*plan.Topic).IsInternal) {
		found, id, known := r.topic(t.Kafka), r.was.Input(t).ID, r.was.Inputs[t.Kafka] != nil
		what := "the repartition " + t.Kafka + " was deleted, and any records in it"
		switch t.Role {
		case plan.Backup, plan.External:
			continue
		case plan.Repartition:
		case plan.Resend:
			known, what = true, t.Kafka+" was deleted, and any letters on their way back in it"
		case plan.Changelog:
			what = fmt.Sprintf("%s, the changelog of the store %q, was deleted, and its state with it", t.Kafka, t.Name)
			if stored := r.was.Stores[t.Name]; stored != nil {
				id, known = stored.ChangelogID, true
				if stored.Kind == plan.Shelf && stored.Dropped { // nothing waited there, and `erase` has the user delete it
					id, r.is.Stores[t.Name].ChangelogID = "", ""
				}
			}
		}
		switch {
		case id != "" && id != idOf(found):
			r.refuse("%s: %s", what, rebuild)
		case !kafka.Exists(found):
		case !known && !r.was.Migrating() && r.written(t.Kafka):
			r.refuse("%s holds data that %s does not account for, which may be another app's: give %q another name, or %s",
				t.Kafka, r.graph.App.Manifest, t.Name, rebuild)
		case r.unplaced != nil: // it is about to be made anew
		case t.Role == plan.Changelog && found.Partitions <= t.Partitions: // the tasks that are new have no keys' homes
		case t.Role == plan.Changelog && !r.hasWorkBeyond(t):
			t.Partitions = found.Partitions
		case t.Role == plan.Repartition && (!known && !r.written(t.Kafka) || r.was.Input(t).Partitions == t.Partitions):
			// A start that was not admitted has sized it for other inputs.
		case found.Partitions != t.Partitions:
			r.refuse("%s has %d partitions, but with the inputs %v it needs %d, and keys would no longer find their state: %s",
				t.Kafka, found.Partitions, inputNames(r.graph), t.Partitions, rescale)
		}
	}
}

// hasWorkBeyond reports whether a changelog may have work for tasks that its stage has not.
func (r *review) hasWorkBeyond(t *plan.Topic) bool {
	ends := r.ends(t.Kafka)
	return t.Backs.Kind.IsWork() && r.err == nil && slices.Max(ends[t.Partitions:]) > 0 && r.holds(t.Kafka, everyEntry)
}

func inputNames(g *plan.Graph) (inputs []string) {
	for _, t := range g.TopicsWhere((*plan.Topic).IsInput) {
		inputs = append(inputs, t.Kafka)
	}
	return inputs
}

func (r *review) checkInputs() {
	if r.was.Migrating() {
		r.learnCommitted()
	}
	replaced := false // an input's offsets are deleted with it
	for _, t := range r.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil }) {
		input := r.is.input(t)
		if t.IsInput() && input.ID != "" && input.ID != idOf(t) {
			replaced = replaced || len(input.Committed) > 0
			r.checkReplaced(t, input)
		}
		if stage := t.Reader.Stage; input.Stage != "" && input.Stage != stage.Name && !stage.IsCarrier() {
			r.needSolitude("reads %s in another stage", t.Kafka)
		}
		input.Stage, input.Partitions, input.Grouping = t.Reader.Stage.Name, t.Partitions, t.Grouping
		r.noteHome(t, input)
		for _, partition := range input.Committed {
			if _, ok := r.position(t.Kafka, partition); !ok && t.Feeds == nil {
				r.refuse("%w", Expired(r.graph, t))
			}
		}
	}
	if len(r.problems) == 0 && !replaced && len(r.allPositions()) == 0 && r.hasRun() {
		r.refuse("%w", Expired(r.graph, r.graph.TopicsWhere((*plan.Topic).IsInput)[0]))
	}
}

func (r *review) noteHome(t *plan.Topic, input *Input) {
	if t.Home == nil {
		return
	}
	home := placementOf(t.Home)
	if was := input.Home; was != nil && was.differs(home) != "" {
		r.needSolitude("places the keys of %s otherwise", t.Kafka)
	}
	input.Home = &home
}

// Expired returns the refusal of a topic whose offsets are gone.
func Expired(g *plan.Graph, t *plan.Topic) error {
	return refuse("the app has read %s, but the group %s has no offsets for it (they expire after offsets.retention.minutes), "+
		"so its records would be written or counted twice: stop every instance and run `replay`, with --from earliest to rebuild the state or, "+
		"if the app has none, with where it is to go on", t.Kafka, g.App.ID)
}

func (r *review) checkReplaced(t *plan.Topic, input *Input) {
	if len(input.Committed) > 0 && len(r.graph.Stores) > 0 && r.OnGap == config.StopOnGap {
		r.refuse("the input %s was deleted after the app had read it, so the state may hold records that are gone, or that will come again: "+
			"run with --on-gap skip to read the new topic from its start, or %s", t.Kafka, rebuild)
	}
	*input = Input{Stage: input.Stage, Floors: input.Floors, Home: input.Home, Carried: input.Carried, Handover: input.Handover}
	for partition, h := range input.Handover { // its offsets were the old topic's
		input.Handover[partition] = Handover{Watermark: h.Watermark}
	}
	t.Leftovers = plan.Leftovers{}
}

// hasRun goes by what has been written, for version 1, whose tasks noted nothing. A move writes too.
func (r *review) hasRun() bool {
	byOutputs := r.was.Migrating() && !r.was.Migration.Rewound
	return r.was.Reserved == 0 && slices.ContainsFunc(r.graph.Topics, func(t *plan.Topic) bool {
		return (t.Role == plan.Changelog || byOutputs && len(t.Writers) > 0 && !t.IsInput()) && r.written(t.Kafka)
	})
}

func (r *review) learnCommitted() {
	// A replay leaves bare offsets too, at the starts.
	hasRun := slices.ContainsFunc(r.graph.Topics, func(t *plan.Topic) bool { return t.IsInternal() && r.written(t.Kafka) })
	for name, input := range r.is.Inputs {
		positions := r.allPositions()[name]
		for _, partition := range slices.Sorted(maps.Keys(positions)) {
			if !positions[partition].Bare || hasRun {
				input.Committed = append(input.Committed, partition)
			}
		}
	}
}

// IsVoid reports whether a position was left by the generation before.
func (in Input) IsVoid(partition int32, p wire.Position) bool {
	void, listed := in.Void[partition]
	return p.Bare && listed && void == p.Offset && !in.HasCommitted(partition)
}

// HasCommitted reports whether a task of this generation has committed for a partition.
func (in Input) HasCommitted(partition int32) bool { return slices.Contains(in.Committed, partition) }
