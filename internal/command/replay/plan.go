// Package replay rewinds a stopped app: to no state, or with [Restore] to a savepoint's.
//
// State is cleared by switching the manifest to the next generation, and by nothing else.
// That has internal topics of its own. Local copies and checkpoints name their
// changelog by its topic ID, so they are void wherever they are, even on a machine that is
// off. The group's offsets, with the watermarks, and the dead letters name their generation.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Options say what a replay is to do.
type Options struct {
	From tail.From
	// KeepState moves the inputs' offsets, and clears nothing.
	KeepState bool
	// Sinks and Unmarked answer what only the user knows. Each may be empty.
	Sinks, Unmarked string
	// Rows says what becomes of the old rows of some outputs, by the topology's names.
	Rows map[string]string
}

// The answers.
const (
	SinksCleared   = "cleared" // their stores are empty, and get all that is read
	SinksKept      = "kept"    // they go on from the offsets that they have
	UnmarkedOwn    = "own"
	UnmarkedOthers = "others"
	RowsWithdraw   = "withdraw"
	RowsKeep       = "keep"
)

// A Plan is a replay that has been worked out, and has changed nothing yet.
type Plan struct {
	Options
	Moves       []Move
	Rebuilds    []Rebuild
	Withdrawals []Withdrawal
	Outputs     []Output

	// Untidy has what Execute could not clear away. The replay is whole all the same.
	Untidy []error

	cluster  kafka.Cluster
	settings *config.Settings
	graph    *plan.Graph
	stored   *manifest.Snapshot
	next     *manifest.Manifest
	bounds   kafka.Bounds
	starts   kafka.Offsets
	// The old rows of mirrors are withdrawn. Stale outputs take a table's changes, and keep theirs.
	mirrors, stale []*plan.Topic
}

// A Move is where an input partition will be read from.
type Move struct {
	Action    string `json:"action"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed"`
	From      int64  `json:"from"`
	// Earliest is above zero if retention has removed records.
	Earliest int64 `json:"earliest"`
	End      int64 `json:"end"`
}

// A Rebuild is an internal topic that will be deleted. The next start makes one in its
// place, unless only an earlier version of the app used it.
type Rebuild struct {
	Action     string `json:"action"`
	Topic      string `json:"topic"`
	Partitions int32  `json:"partitions"`
}

// A Withdrawal is an output partition whose old rows will get tombstones.
type Withdrawal struct {
	Action    string `json:"action"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Earliest  int64  `json:"earliest"`
	End       int64  `json:"end"`
}

// An Output is a partition whose new results will be at or after an offset.
type Output struct {
	Action    string `json:"action"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
}

// Prepare works out a replay, or says why it cannot be done.
func Prepare(ctx context.Context, cluster kafka.Cluster, settings *config.Settings, g *plan.Graph, options Options) (p *Plan, err error) {
	if options.KeepState && g.Late != nil {
		return nil, errors.New("--keep-state is refused, as the app uses event time: what it read again would be late; leave it out to rebuild the state")
	}
	p = &Plan{Options: options, cluster: cluster, settings: settings, graph: g}
	if err := p.checkNamedOutputs(g); err != nil {
		return nil, err
	}
	if p.stored, err = manifest.Locate(ctx, cluster, g, settings.Abandon); err != nil {
		return nil, err
	}
	if err := p.stored.CheckSameApp(g, settings.Abandon); err != nil {
		return nil, err
	}
	if err := p.retry(ctx, "describe the group", p.checkStopped); err != nil {
		return nil, err
	}
	if err := p.retry(ctx, "list offsets", p.planOffsets); err != nil {
		return nil, err
	}
	if options.KeepState {
		return p, p.checkKeptState()
	}
	if err := p.retry(ctx, "plan the next generation", p.planGeneration); err != nil {
		return nil, err
	}
	// The other topics' faults do not count, as a replay is one way to be rid of them.
	return p, manifest.CheckTopic(ctx, cluster, g.App, p.next)
}

func (p *Plan) retry(ctx context.Context, what string, try func(context.Context) error) error {
	return kafka.Persist(ctx, p.cluster, what, func() error { return try(ctx) })
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

func (p *Plan) checkStopped(ctx context.Context) error {
	return group.CheckStopped(ctx, p.cluster, p.settings.AppID)
}

func (p *Plan) planOffsets(ctx context.Context) error {
	bounds, err := kafka.BoundsOf(ctx, p.cluster, p.graph.TopicsWhere(kafka.Exists))
	if err != nil {
		return err
	}
	committed, err := group.Committed(ctx, p.cluster, p.graph)
	if err != nil {
		return err
	}
	starts, err := p.resolve(ctx, bounds)
	if err != nil {
		return err
	}
	p.bounds, p.starts, p.Moves, p.Outputs = bounds, starts, nil, nil
	for _, t := range p.graph.Topics {
		p.planMoves(t, starts[t], bounds, committed)
		if !t.IsInternal() && (len(t.Writers) > 0 || t == p.graph.DeadLetters || t == p.graph.Late) {
			for partition, end := range bounds.Ends[t] {
				p.Outputs = append(p.Outputs, Output{"write", t.Kafka, int32(partition), end})
			}
		}
		lost := func(at wire.Position) bool { return at.Offset == group.NoOffset }
		read := len(p.stored.Input(t).Committed) > 0 && t.Feeds == nil || t.Role == plan.Repartition && !slices.Equal(bounds.Starts[t], bounds.Ends[t])
		if p.KeepState && starts[t] == nil && read && slices.ContainsFunc(committed[t], lost) {
			return refuse("--keep-state is refused, as the group's offsets in %s have expired, so its records would be counted twice: leave it out to rebuild the state", t.Kafka)
		}
	}
	return nil
}

func (p *Plan) planMoves(t *plan.Topic, starts []int64, bounds kafka.Bounds, committed grouptime.Snapshot) {
	for partition, start := range starts {
		move := Move{Action: "read", Topic: t.Kafka, Partition: int32(partition), From: start, Earliest: bounds.Starts[t][partition], End: bounds.Ends[t][partition]}
		if t.IsReference() {
			move.Action = "reload"
		}
		if at := committed[t][partition].Offset; at != group.NoOffset {
			move.Committed = &at
		}
		p.Moves = append(p.Moves, move)
	}
}

// checkKeptState refuses state that the app could not start on.
func (p *Plan) checkKeptState() error {
	if p.stored.Replaying() {
		return errors.New("--keep-state is refused, as an unfinished replay has cleared some of the state: run that replay again")
	}
	return p.stored.CheckFinished()
}

// Effects says in words what carrying out the plan does.
func (p *Plan) Effects() []string {
	effects := []string{
		"All state is cleared: changelogs, repartitions, watermarks, and every copy on a disk or in a checkpoint.",
		"Dead letters from before the replay can no longer be resent; a record that fails again gets a new one.",
	}
	if p.Sinks == SinksCleared {
		effects = append(effects, "Sinks begin afresh, and get all that the app reads for them.")
	}
	if p.KeepState {
		effects = []string{"State is kept, so a record that is read again is counted again."}
	} else if slices.ContainsFunc(p.Moves, func(m Move) bool { return m.Earliest > 0 && m.From == m.Earliest }) {
		effects = append(effects, "Retention has removed the start of the input: what those records added to the state is lost.")
	}
	if !p.KeepState && p.stored.Manifest != nil {
		effects = append(effects, undoneLoads(p.stored.Loads)...)
	}
	if p.stored.Manifest != nil && p.stored.Erasures.Any() {
		effects = append(effects, "Keys that were given to erase come back if their records are read again: erase them again afterwards.")
	}
	if !p.KeepState && p.next.Savepoints != "" {
		effects = append(effects, "A replay will no longer go back to the savepoints that there are now; `state restore` can.")
	}
	if p.graph.MissesRequests() {
		effects = append(effects, "A table is loaded from its start, and the requests to erase only from --from: rows that were erased before that come back.")
	}
	effects = append(effects, "Results already written stay, and readers of the output get the new ones after them.")
	return append(effects, p.rowEffects()...)
}
