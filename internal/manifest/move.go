package manifest

import (
	"cmp"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Move is a next generation that is being written beside this one. Package move has the protocol.
type Move struct {
	// Topics has those that it, and any that it has taken over from, may have made.
	Topics []string `json:"topics,omitempty"`
	// By is the instance that makes it, unless a command does, and At when it last gave a sign of life.
	By string    `json:"by,omitempty"`
	At time.Time `json:"at"`
	// Binding keeps the app from starting, as this generation is not one that the user meant it to run on.
	Binding bool `json:"binding,omitempty"`
	// Loads is the store that it loads, if any.
	Loads string `json:"loads,omitempty"`
}

// A Tally is what a position says besides its offset and its watermark.
type Tally struct {
	Taken   int64 `json:"taken,omitempty"`
	Dead    int64 `json:"dead,omitempty"`
	Current int64 `json:"current,omitempty"`
}

// Floor returns the least watermark of a partition.
func (in Input) Floor(partition int32) int64 {
	if int(partition) < len(in.Floors) {
		return in.Floors[partition]
	}
	return record.NoTime
}

// First returns the position at which the generation began in a partition, given its log's start.
func (in Input) First(partition int32, earliest int64) wire.Position {
	p := wire.At(earliest)
	if int(partition) < len(in.Start) {
		p.Offset = in.Start[partition]
	}
	if int(partition) < len(in.Tallies) {
		p.Taken, p.Dead, p.Current = in.Tallies[partition].Taken, in.Tallies[partition].Dead, in.Tallies[partition].Current
	}
	return p
}

// CheckFinished refuses state that a command has left half changed. The manifest may be nil.
func (m *Manifest) CheckFinished() error {
	switch {
	case m.Replaying():
		return refuse("a replay of this app did not finish: run the same `replay` command again")
	case m != nil && m.Move != nil && m.Move.Binding && m.Move.Loads != "":
		return refuse("the `state load` of %q did not finish: run it again", m.Move.Loads)
	case m != nil && m.Move != nil && m.Move.Binding:
		return refuse("a command that sets this app's state (`state restore` or `replay`) did not finish: run it again")
	}
	return nil
}

// IsBlank reports whether the manifest, which may be nil, has only what a move needs to begin.
func (m *Manifest) IsBlank() bool { return m == nil || m.Generation == 0 && len(m.Inputs) == 0 }

// Retirees returns the topics that a next generation has no use for. The manifest may be nil.
func (m *Manifest) Retirees(appID string) []string {
	m = m.clone()
	topics := slices.Concat(m.Retired, m.InternalTopics(appID), cmp.Or(m.Move, new(Move)).Topics)
	return slices.Compact(slices.Sorted(slices.Values(topics)))
}

// Reserving returns the manifest under which a move writes a generation. No instance that was
// admitted before it can open a task, and one that is admitted later must replace it.
func (m *Manifest) Reserving(generation int, move Move) *Manifest {
	reserving, earlier := m.clone(), new(Move)
	if reserving.Move != nil {
		earlier = reserving.Move
	}
	move.Topics, move.Binding = slices.Concat(earlier.Topics, move.Topics), earlier.Binding || m == nil
	reserving.Term, reserving.Reserved, reserving.Move = reserving.Term+1, generation, &move
	return reserving
}

// ReviewToMove is Review for state that is about to be moved, and so may lie otherwise than the
// graph would have it. It fits the graph to how the state lies, but for the homes that it returns:
// only their keys can say where those belong.
func ReviewToMove(stored *Manifest, g *plan.Graph, logs Logs, applicant Applicant) (_ *Manifest, unplaced map[*plan.Home]bool, _ error) {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Width > 0 }) {
		if stored != nil && stored.Inputs[stored.of(g).TopicName(t.Role, t.Name)] != nil {
			asked := t.Width
			t.Width = 0
			defer func() { t.Width = asked }()
		}
	}
	unplaced = map[*plan.Home]bool{}
	m, err := reviewWith(stored, g, logs, applicant, unplaced)
	return m, unplaced, err
}

// willPlace reports whether the keys of a home are about to be brought there, wherever they lie.
func (r *review) willPlace(h *plan.Home) bool {
	if r.unplaced != nil && h != nil {
		r.unplaced[h] = true
	}
	return r.unplaced[h]
}

func (r *review) homeOf(topic string) *plan.Home {
	for _, t := range r.graph.Topics {
		if t.Kafka == topic {
			return t.Home
		}
	}
	return nil
}

// Successor returns a manifest that has been reviewed for a move as the next generation would have
// it, with no position yet. Current is the one that it is to replace, and may be nil. Positions are
// all that the group has.
func (m *Manifest) Successor(app plan.App, current *Manifest, positions map[string]map[int32]wire.Position) *Manifest {
	from, was := plan.App{ID: app.ID, Generation: m.Generation}, current.clone()
	next := m.Renamed(m.InternalRenaming(from, app))
	next.Generation, next.Reserved, next.Moved = app.Generation, app.Generation, app.Generation-m.Generation+m.Moved
	next.Term, next.Reloads, next.Retired = max(was.Term, m.Term)+2, max(was.Reloads, m.Reloads)+1, was.Retirees(app.ID)
	next.Pause, next.Unchecked, next.BackupsID, next.Unbacked, next.Backups, next.Returns = nil, false, "", false, nil, nil
	for _, way := range m.Returns {
		delete(next.Inputs, app.TopicName(plan.Resend, way.Name))
	}
	for _, input := range next.Inputs {
		input.Committed, input.Void = nil, nil
	}
	for _, store := range next.Stores {
		store.EmptyAt = nil
	}
	if !next.Unstarted { // else they are the user's choice of a start
		next.voidAll(positions)
	}
	return next
}

// Uncarry forgets the repartition by which an input is or was carried.
func (m *Manifest) Uncarry(app plan.App, t *plan.Topic) {
	name := app.TopicName(plan.Repartition, t.CarrierName())
	queue := m.Inputs[name]
	if queue == nil {
		return
	}
	delete(m.Stores, queue.Queue.Shelf)
	delete(m.Inputs, name)
	m.input(t).Stage = cmp.Or(queue.Stage, m.input(t).Stage)
}

// Untils returns, for the inputs of a graph, the offsets that they are not read beyond while a
// carriage has yet to lapse. It is nil if none has.
func (m *Manifest) Untils(g *plan.Graph) (untils map[*plan.Topic][]int64) {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return m.Input(t).Until != nil }) {
		if untils == nil {
			untils = map[*plan.Topic][]int64{}
		}
		untils[t] = make([]int64, t.Partitions) // it may have grown again
		copy(untils[t], m.Input(t).Until)
	}
	return untils
}

// Lapsed returns the ends of the repartitions by which a graph's inputs are no longer carried.
func (m *Manifest) Lapsed(g *plan.Graph) (ends []kafka.Cut) {
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.Carrier == nil }) {
		queue := &plan.Topic{Kafka: g.App.TopicName(plan.Repartition, t.CarrierName())}
		for partition, end := range m.Input(queue).Start {
			ends = append(ends, kafka.Cut{Topic: queue, Partition: int32(partition), Offset: end})
		}
	}
	return ends
}

// lapse makes direct the inputs that were carried only for their old records. Their repartitions
// have nothing left before some ends, from which they go on if they are needed again.
func (m *Manifest) lapse(ends map[*plan.Topic][]int64) {
	for t := range ends {
		input, queue := m.input(t.Carries), m.input(t)
		input.Stage, input.Carried, input.Handover = queue.Stage, "", nil
		queue.Stage, queue.Committed, queue.Start = "", nil, ends[t]
	}
	for _, input := range m.Inputs {
		input.Lapses, input.Until = false, nil
	}
	m.Arrangement++
}
