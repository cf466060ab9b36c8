package sim

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/move/savepoint"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/testing/sim/simkafka"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
)

// A restore takes an app back, and it then gives some results again. The judge does not ask the
// savepoint which. It notes when the cluster told the save the offsets, and leaves out all that
// was committed from then until the restore. What remains must be an unbroken run's.

func newMover(c *command, g *plan.Graph) (move.Mover, error) {
	scratch, err := cut.NewScratch(new(state.MemoryDisk).Open())
	return move.Mover{Cluster: c.Client, Graph: g, Scratch: scratch}, err
}

func (r *run) rescale(partitions int32) job {
	return func(ctx context.Context, c *command, g *plan.Graph) error {
		mover, err := newMover(c, g)
		if err != nil {
			return err
		}
		planned, err := mover.Prepare(ctx, move.Options{Rescale: true, Partitions: partitions})
		if err != nil {
			return err
		}
		if err := planned.Execute(ctx); err != nil || planned.Idle {
			return err
		}
		r.Note(c.Name, "has rescaled: %+v", planned.Inputs)
		for _, copied := range planned.Copies {
			if copied.Store == "" && copied.Action == "move" && copied.Entries > 0 {
				r.Note(c.Name, "has moved records in flight: %+v", copied)
			}
		}
		return nil
	}
}

// A vault is where an app is saved to.
type vault struct {
	run   *run
	blobs simrig.Storage
	// cuts has the moment of each cut, by the time that it gives itself.
	cuts     map[int64]time.Time
	restores []restore
}

// A restore is one that was planned, and may have been carried out.
type restore struct {
	next   *manifest.Manifest
	undoes simkafka.Period
}

func (r *run) newVault() *vault {
	return &vault{run: r, blobs: simrig.Storage{}, cuts: map[int64]time.Time{}}
}

// A slowStorage lets a mishap befall a command after each blob.
type slowStorage struct {
	simrig.Storage
	writer *command
}

func (s slowStorage) Put(ctx context.Context, name string, blob []byte) error {
	if err := s.Storage.Put(ctx, name, blob); err != nil {
		return err
	}
	s.writer.AfterFunc(0, s.writer.step)
	return s.writer.Sleep(ctx, ms)
}

func (v *vault) save(ctx context.Context, c *command, g *plan.Graph) error {
	mover, err := newMover(c, g)
	if err != nil {
		return err
	}
	if _, err := manifest.Locate(ctx, c.Client, g, nil); err != nil {
		return err
	}
	taken, _, err := cut.Taker{Cluster: c.Client, Graph: g, Scratch: mover.Scratch}.Take(ctx)
	if err != nil {
		return err
	}
	v.cuts[taken.At.UnixMilli()] = c.offsetsRead
	saver := savepoint.Saver{To: slowStorage{v.blobs, c}, Scratch: mover.Scratch, Host: c}
	if _, err := saver.Write(ctx, taken); err != nil {
		return err
	}
	if len(v.run.kafka.Members()) > 0 {
		v.run.Note(c.Name, "has saved a running app")
	}
	return nil
}

// restore takes any savepoint that is listed, though a save that was killed may have left it.
func (v *vault) restore(options move.Options) job {
	return func(ctx context.Context, c *command, g *plan.Graph) error {
		mover, err := newMover(c, g)
		if err != nil {
			return err
		}
		listed, err := savepoint.List(ctx, v.blobs)
		if err != nil {
			return err
		}
		options := options
		if options.Cut, err = savepoint.Open(ctx, v.blobs, listed[0].Name); err != nil {
			return err
		}
		answers := replay.Options{Sinks: replay.SinksKept, Rows: map[string]string{}}
		for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Role == plan.External && t.MirrorsTable() }) { // the judge leaves the later rows out
			answers.Rows[t.Name] = replay.RowsKeep
		}
		planned, err := replay.Restore(ctx, mover, options, answers)
		if err != nil {
			return err
		}
		v.restores = append(v.restores, restore{planned.Next, simkafka.Period{From: v.cuts[options.Cut.At.UnixMilli()], To: c.Now()}})
		if err := planned.Execute(ctx); err != nil {
			return err
		}
		v.run.Note(c.Name, "has restored %s to %s", g.App.ID, options.Cut.At.Format("04:05.000"))
		return nil
	}
}

// settle finds out which restores have switched, once none still can.
func (v *vault) settle() {
	r := v.run
	r.awaitCommands()
	for _, tried := range v.restores {
		switched := slices.ContainsFunc(r.kafka.Records(r.id+"-manifest"), func(raw record.Raw) bool {
			return raw.Offset == tried.next.At && bytes.Equal(raw.Value, tried.next.Encode())
		})
		if switched {
			r.undone = append(r.undone, tried.undoes)
		}
	}
}

// unfinished reports whether a restore has left the app unable to start until it is run again.
func (r *run) unfinished() bool {
	for _, raw := range slices.Backward(r.kafka.Records(r.id + "-manifest")) {
		if m, err := manifest.Decode(raw.Value); err == nil && m.At == raw.Offset {
			return m.CheckFinished() != nil
		}
	}
	return false
}

// grow leaves unread records on both sides. A key's records from two partitions go by their
// times, so the later ones are made to say that they are.
func (r *run) grow() {
	r.send(r.Random.IntN(10))
	more := 1 + r.Random.Int32N(3)
	for i, input := range r.app.inputs {
		if i == 0 || r.Chance(0.7) {
			r.kafka.Grow(topic(input), r.kafka.Partitions(topic(input))+more)
			r.Note("input", "%s grows by %d", input, more)
		}
	}
	r.leap, r.grownAfter = r.leap+4*lag, append(r.grownAfter, len(r.sent))
	r.send(r.Random.IntN(15))
}
