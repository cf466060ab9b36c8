package move

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// ErrOvertaken means that the app has been started, or another command has changed it.
var ErrOvertaken = errors.New("the app has been started or changed since its state was read, and this has changed nothing: run it again")

// SignOfLife is how often a move that is writing says so in the manifest.
const SignOfLife = 3 * time.Second

// batchBytes bounds what is written at once.
const batchBytes = 4 << 20

// Execute carries the plan out. Until one write has switched to the next generation, the app can
// start on the old one.
func (p *Plan) Execute(ctx context.Context) error {
	if p.Idle {
		p.delete(ctx, p.Stored.Retired) // the last may have been cut short just after its switch
		return nil
	}
	w := &writer{Plan: p, held: p.Stored}
	if err := w.prepareGeneration(ctx); err != nil {
		return fmt.Errorf("%w; the state is as it was", err)
	}
	p.Next.NoteIDs(p.Graph)
	if p.AfterSwitch != nil {
		bound := *p.Next
		bound.Move = &manifest.Move{At: p.Cluster.Now(), Binding: true}
		if err := w.switchTo(ctx, &bound); err != nil {
			return err
		}
		if err := p.AfterSwitch(ctx); err != nil {
			return fmt.Errorf("the state is set, but the app will not start until the same command has been run again: %w", err)
		}
	}
	if err := w.switchTo(ctx, p.Next); err != nil {
		return err
	}
	p.showOffsets(ctx)
	p.delete(ctx, p.Next.Retired)
	return nil
}

// A writer fills the topics of the generation that it has reserved.
type writer struct {
	*Plan
	held     *manifest.Snapshot
	producer kafka.Producer
	batch    []plan.Out
	arena    []byte
	bytes    int
}

func (w *writer) replace(ctx context.Context, m *manifest.Manifest) error {
	held, err := w.held.Replace(ctx, w.Cluster, m)
	if errors.Is(err, manifest.ErrOvertaken) {
		return ErrOvertaken
	}
	w.held = held
	return err
}

func (w *writer) switchTo(ctx context.Context, next *manifest.Manifest) error {
	err := w.replace(ctx, next)
	if err != nil && !errors.Is(err, ErrOvertaken) {
		return fmt.Errorf("the change has happened whole or not at all, and the command may be run again: %w", err)
	}
	return err
}

func (w *writer) prepareGeneration(ctx context.Context) (err error) {
	move := manifest.Move{Topics: w.Next.InternalTopics(w.Graph.App.ID), By: w.Applicant.InstanceID, At: w.Cluster.Now(), Loads: w.Loads}
	if err := w.replace(ctx, w.Stored.Reserving(w.Next.Generation, move)); err != nil {
		return err
	}
	// An instance that was admitted before the reservation may have joined since the plan was made.
	if err := w.checkStopped(ctx); err != nil {
		return err
	}
	if w.own != nil {
		unchanged, err := w.taker.Unchanged(ctx, w.own)
		if err != nil {
			return err
		}
		if !unchanged {
			return ErrOvertaken
		}
	}
	if err := w.setup.Apply(ctx); err != nil {
		return err
	}
	var topics []*plan.Topic
	for _, pc := range w.parcels {
		topics = append(topics, pc.to)
	}
	w.producer, err = kafka.Retry(ctx, w.Cluster, "start a producer", func() (kafka.Producer, error) {
		return w.Cluster.Producer(ctx, kafka.ProducerOptions{Topics: topics})
	})
	if err != nil {
		return err
	}
	defer w.producer.Close()
	for _, pc := range w.parcels {
		if err := w.fill(ctx, pc); err != nil {
			return fmt.Errorf("writing %s: %w", pc.topic, err)
		}
	}
	return nil
}

// fill does not try a write again, as the first try could arrive after the app's own.
func (w *writer) fill(ctx context.Context, pc *parcel) error {
	progress := w.counter("writing " + pc.topic)
	err := pc.write(ctx, func(partition int32, raw record.Raw) error {
		raw.Key, raw.Value, raw.Time = w.keep(raw.Key), w.keep(raw.Value), record.NoTime
		w.batch = append(w.batch, plan.Out{Topic: pc.to, Partition: partition, Raw: raw})
		progress.add()
		if w.bytes += raw.Size() * 2; w.bytes < batchBytes {
			return nil
		}
		return w.flush(ctx)
	})
	if err != nil {
		return err
	}
	return w.flush(ctx)
}

// keep copies bytes for as long as the batch, keeping nil.
func (w *writer) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	if w.arena == nil || len(b) > cap(w.arena)-len(w.arena) {
		w.arena = make([]byte, 0, max(len(b), 64<<10))
	}
	w.arena = append(w.arena, b...)
	return w.arena[len(w.arena)-len(b):]
}

func (w *writer) flush(ctx context.Context) error {
	if len(w.batch) > 0 {
		if err := w.producer.Write(ctx, [][]plan.Out{w.batch}); err != nil {
			return err
		}
	}
	w.batch, w.bytes = nil, 0
	now := w.Cluster.Now()
	if now.Sub(w.held.Move.At) < SignOfLife {
		return nil
	}
	alive, move := *w.held.Manifest, *w.held.Move
	move.At, alive.Move = now, &move
	return w.replace(ctx, &alive)
}

// showOffsets moves the group's, which are void, for the tools that show its lag.
func (p *Plan) showOffsets(ctx context.Context) {
	positions := grouptime.Snapshot{}
	for _, t := range p.Graph.TopicsWhere((*plan.Topic).IsInput) {
		for _, start := range p.Next.Input(t).Start {
			positions[t] = append(positions[t], wire.Position{Offset: start, Shown: true})
		}
	}
	if len(positions) == 0 {
		return
	}
	if err := group.Move(ctx, p.Cluster, p.Graph.App.ID, positions); err != nil {
		p.Untidy = append(p.Untidy, fmt.Errorf("other tools will show the old lag until the app has run: %w", err))
	}
}

func (p *Plan) delete(ctx context.Context, topics []string) {
	topics, err := manifest.Deletable(ctx, p.Cluster, p.Graph.App, topics)
	if err == nil {
		err = kafka.Delete(ctx, p.Cluster, topics)
	}
	if err != nil {
		p.Untidy = append(p.Untidy, fmt.Errorf("the topics %v are no longer used, and could not be deleted: %w", topics, err))
	}
}
