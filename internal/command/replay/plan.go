// Package replay rewinds a stopped app.
//
// State is cleared by deleting the internal topics and the group, and by nothing
// else. Local copies and Redis checkpoints name their changelog by its topic ID, so
// a new changelog voids them wherever they are, even on a machine that is off.
// Watermarks are kept in the group's offsets, and go with it.
package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// Options say what a replay is to do.
type Options struct {
	From tail.From
	// KeepState moves the inputs' offsets, and clears nothing.
	KeepState bool
}

// A Plan is a replay that has been worked out, and has changed nothing yet.
type Plan struct {
	Options
	Moves    []Move
	Rebuilds []Rebuild
	Outputs  []Output

	client   *franz.Client
	settings *config.Settings
	graph    *plan.Graph
	stored   *manifest.Manifest // nil if the app has never run
	deleted  map[[16]byte]bool  // the IDs of the topics that are made again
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

// A Rebuild is an internal topic that will be deleted, and made again unless only
// an earlier version of the app used it.
type Rebuild struct {
	Action     string `json:"action"`
	Topic      string `json:"topic"`
	Partitions int32  `json:"partitions"`
}

// An Output is a partition whose new results will be at or after an offset.
type Output struct {
	Action    string `json:"action"`
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      int64  `json:"from"`
}

// Prepare works out a replay, or says why it cannot be done. The client must not
// be in use for fetching.
func Prepare(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph, options Options) (p *Plan, err error) {
	if options.KeepState && g.Late != nil {
		return nil, errors.New("--keep-state is refused, as the app uses event time: what it read again would be late; leave it out to rebuild the state")
	}
	p = &Plan{Options: options, client: client, settings: settings, graph: g, deleted: map[[16]byte]bool{}}
	if err := kafka.FindAll(ctx, client, g); err != nil {
		return nil, err
	}
	if err := p.retry(ctx, "describe the group", p.checkStopped); err != nil {
		return nil, err
	}
	if p.stored, err = manifest.Latest(ctx, client, g.App); err != nil {
		return nil, err
	}
	if err := p.retry(ctx, "list offsets", p.planOffsets); err != nil {
		return nil, err
	}
	if options.KeepState {
		return p, p.checkKeptState()
	}
	return p, p.planRebuilds()
}

func (p *Plan) retry(ctx context.Context, what string, try func(context.Context) error) error {
	return kafka.Persist(ctx, p.client, what, func() error { return try(ctx) })
}

func refuse(format string, args ...any) error {
	return kafka.Permanent{Err: fmt.Errorf(format, args...)}
}

func (p *Plan) checkStopped(ctx context.Context) error {
	described, err := group.Describe(ctx, p.client, p.settings.AppID)
	if err != nil || len(described.Members) == 0 {
		return err
	}
	var running []string
	for _, m := range described.Members {
		running = append(running, fmt.Sprintf("%s on %s", m.Instance, strings.TrimPrefix(m.Host, "/")))
	}
	return refuse("%s is running (%s): stop every instance first; one that was killed, or stopped with --keep-place, counts until its session timeout has passed",
		p.settings.AppID, strings.Join(running, ", "))
}

func isInternal(t *plan.Topic) bool { return t.Role != plan.External }

func (p *Plan) planOffsets(ctx context.Context) error {
	bounds, err := kafka.BoundsOf(ctx, p.client, p.graph.TopicsWhere(kafka.Exists))
	if err != nil {
		return err
	}
	committed, err := group.Committed(ctx, p.client, p.graph)
	if err != nil {
		return err
	}
	starts, err := p.resolve(ctx, bounds)
	if err != nil {
		return err
	}
	p.Moves, p.Outputs = nil, nil
	for _, t := range p.graph.Topics {
		p.planMoves(t, starts[t], bounds, committed)
		if !isInternal(t) && (len(t.Writers) > 0 || t == p.graph.DeadLetters || t == p.graph.Late) {
			for partition, end := range bounds.Ends[t] {
				p.Outputs = append(p.Outputs, Output{"write", t.Kafka, int32(partition), end})
			}
		}
		lost := func(at wire.Position) bool { return at.Offset == group.NoOffset }
		if p.KeepState && t.Role == plan.Repartition && slices.ContainsFunc(committed[t], lost) && !slices.Equal(bounds.Starts[t], bounds.Ends[t]) {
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
	if p.stored != nil && p.stored.Replaying {
		return errors.New("--keep-state is refused, as an unfinished replay has cleared some of the state: run that replay again")
	}
	had := map[*plan.Topic]int32{}
	for _, t := range p.graph.TopicsWhere(kafka.Exists) {
		had[t] = t.Partitions
	}
	err := p.graph.Size()
	for _, t := range p.graph.Topics {
		if had[t] != 0 && had[t] != t.Partitions {
			return fmt.Errorf("--keep-state is refused, as %s has %d partitions and the input now needs %d: leave it out to rebuild the state", t.Kafka, had[t], t.Partitions)
		}
	}
	return err
}

func (p *Plan) planRebuilds() error {
	err := p.graph.Size()
	for _, t := range p.graph.TopicsWhere(isInternal) {
		p.Rebuilds = append(p.Rebuilds, Rebuild{"recreate", t.Kafka, t.Partitions})
		p.deleted[t.ID] = true
	}
	if p.stored == nil {
		return err
	}
	for _, name := range slices.Sorted(slices.Values(p.stored.InternalTopics(p.settings.AppID))) {
		if !slices.ContainsFunc(p.Rebuilds, func(r Rebuild) bool { return r.Topic == name }) {
			p.Rebuilds = append(p.Rebuilds, Rebuild{Action: "delete", Topic: name})
		}
	}
	return err
}

// Effects says in words what carrying out the plan does.
func (p *Plan) Effects() []string {
	effects := []string{
		"All state is cleared: changelogs, repartitions, watermarks, and every copy on a disk or in Redis.",
		"Dead letters from before the replay can no longer be resent.",
	}
	if p.KeepState {
		effects = []string{"State is kept, so a record that is read again is counted again."}
	} else if slices.ContainsFunc(p.Moves, func(m Move) bool { return m.Earliest > 0 && m.From == m.Earliest }) {
		effects = append(effects, "Retention has removed the start of the input: what those records added to the state is lost.")
	}
	return append(effects, "Results already written stay, and readers of the output get the new ones after them.")
}
