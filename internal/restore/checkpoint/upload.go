package checkpoint

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Part is one partition of a store.
type Part struct {
	Store     *plan.Store
	Partition int32
}

func (p Part) placeIn(s server) place { return s.placeOf(p.Store.Name, p.Store.Changelog, p.Partition) }

// A Tail is the committed records of a changelog from some offset on.
type Tail interface {
	record.Cursor
	Close()
}

// An Uploader brings checkpoints up to the local copies, one at a time.
type Uploader struct {
	Vault *Vault
	DB    *state.DB
	// Stores has all of the app's. A Storage is rid of the checkpoints of any other.
	Stores []*plan.Store
	// Tail opens a changelog. Arrived must be called when there is more to read.
	Tail func(changelog *plan.Topic, partition int32, offset int64, arrived func()) Tail
	// Share returns the part of one core that uploads may take now, above 0.
	Share func() float64
	// Horizon, unless zero, is a time before which no deleted value may stay in a checkpoint.
	// The local copies must have those deletions.
	Horizon time.Time

	working time.Time // since when
}

// Upload makes one round of the parts. It may run beside their tasks.
func (u *Uploader) Upload(ctx context.Context, parts []Part) {
	if u.Vault.thrift != nil {
		u.uploadThriftily(ctx, parts)
		return
	}
	u.Vault.uploaded(ctx, u.round(ctx, parts))
}

// round returns the last failure.
func (u *Uploader) round(ctx context.Context, parts []Part) (failure error) {
	u.working = time.Now()
	for _, part := range parts {
		err := u.uploadPart(ctx, part)
		if err != nil && !errors.Is(err, errOvertaken) && !errors.Is(err, state.ErrEmptied) {
			failure = fmt.Errorf("store %s, partition %d: %w", part.Store.Name, part.Partition, err)
			u.Vault.thrift.failed(ctx, part, err)
		}
		// Where the server cannot be reached, each part would wait as long again.
		if unreachable(err) || u.rest(ctx) != nil {
			break
		}
	}
	return failure
}

// rest keeps uploads to their share. Time spent waiting counts as work, which errs
// on the side of the tasks.
func (u *Uploader) rest(ctx context.Context) error {
	const worthSleeping, longest = 5 * time.Millisecond, 10 * time.Second
	worked := time.Since(u.working)
	if worked < worthSleeping {
		return ctx.Err()
	}
	defer func() { u.working = time.Now() }()
	return host.Real.Sleep(ctx, min(time.Duration(float64(worked)*(1/u.Share()-1)), longest))
}

// An upload is one part's turn.
type upload struct {
	*Uploader
	part      Part
	at        place
	local     *state.Copy
	changelog *plan.Topic
	manifest  *manifest // as the server has it
}

// copyOf returns nil if there is nothing to upload.
func (u *Uploader) copyOf(part Part) (*state.Copy, error) {
	local, err := u.DB.Copy(part.Store.Name, part.Partition)
	if err != nil || local.Mark().TopicID != part.Store.Changelog.ID || local.Mark().Offset <= 0 {
		return nil, err
	}
	return local, nil
}

func (u *Uploader) uploadPart(ctx context.Context, part Part) error {
	local, err := u.copyOf(part)
	if local == nil {
		return err
	}
	up := &upload{Uploader: u, part: part, at: part.placeIn(u.Vault), local: local, changelog: part.Store.Changelog}
	if up.manifest, err = u.Vault.load(ctx, up.at); err == nil {
		err = up.advance(ctx)
	}
	if !errors.Is(err, errDamaged) && !errors.Is(err, errNoDelta) {
		return err
	}
	// It is a failure to be logged even if the new base mends it.
	return errors.Join(up.rebase(ctx), err)
}

// A store this small is exported in less time than its changelog is opened.
const smallBytes = 64 << 10

func (up *upload) advance(ctx context.Context) error {
	mark, m := up.local.Mark(), up.manifest
	follows := m.Mark.TopicID == mark.TopicID && m.Mark.Offset <= mark.Offset
	switch {
	case len(m.Layers) == 0:
		return up.rebase(ctx)
	case !follows && mark.AsOf.After(m.Mark.AsOf): // the changelog was made again, or cut short
		return up.rebase(ctx)
	case !follows: // this instance has been replaced, and does not know yet
		return errOvertaken
	case m.Layers[0].Horizon < up.horizon():
		return up.rebase(ctx)
	case m.Mark.Offset == mark.Offset:
		if m.Mark.AsOf.After(mark.AsOf) {
			mark = m.Mark
		}
		err := up.swap(ctx, mark, m.Layers)
		if err == nil {
			up.Vault.thrift.settle(up.part, mark)
		}
		return err
	}
	base := m.Layers[0]
	deltaBytes, deltaEntries := sizeOf(m.Layers[1:])
	missed := mark.Offset - m.Mark.Offset
	if deltaBytes > base.Bytes || deltaEntries+missed > base.Entries || base.Bytes < smallBytes || up.tooOld() {
		return up.rebase(ctx)
	}
	return up.extend(ctx)
}

// tooOld reports whether compaction may have taken a deletion that the checkpoint lacks.
func (up *upload) tooOld() bool {
	const marker = 1 // follows the last change
	return restore.Log{Topic: up.changelog, End: up.local.Mark().Offset + marker, At: time.Now()}.Unusable(up.manifest.Mark) != ""
}

func (u *Uploader) horizon() int64 { return max(u.Horizon.UnixMilli(), 0) }

func (up *upload) rebase(ctx context.Context) error {
	base, err := up.write(ctx, (*state.Run).Export)
	base.Horizon = up.horizon()
	if err == nil {
		if err = up.swap(ctx, up.local.Mark(), []layer{base}); err == nil {
			up.Vault.counts.Bases.Add(1)
		}
	}
	return err
}

// write uploads a new layer, which fill gives its entries.
func (up *upload) write(ctx context.Context, fill func(*state.Run) error) (layer, error) {
	l := layer{ID: rand.Text()[:16]}
	run := state.NewRun(up.local, up.Vault.tableBytes, func(table []byte) error {
		if err := up.Vault.putChunk(ctx, up.at, l, table); err != nil {
			return err
		}
		l.Chunks, l.Bytes = l.Chunks+1, l.Bytes+int64(len(table))
		up.Vault.counts.UploadedBytes.Add(int64(len(table)))
		return up.rest(ctx)
	})
	err := fill(run)
	if err == nil {
		err = run.Flush()
	}
	l.Entries = run.Entries
	if err != nil {
		up.abandon(ctx, l)
	}
	return l, err
}

// abandon frees a layer that no manifest lists, since the server may be full.
func (up *upload) abandon(ctx context.Context, l layer) {
	if l.Chunks > 0 {
		up.Vault.dropLayer(ctx, up.at, l)
	}
}

func (up *upload) swap(ctx context.Context, mark state.Mark, layers []layer) error {
	next := &manifest{Mark: mark, Layers: layers}
	err := up.Vault.swap(ctx, up.at, up.manifest, next)
	if err == nil {
		up.manifest = next
	}
	// After any other error the swap may have happened.
	if errors.Is(err, errOvertaken) || errors.Is(err, errDamaged) {
		for _, l := range slices.DeleteFunc(slices.Clone(layers), func(l layer) bool { return l.in(up.manifest.Layers) }) {
			up.abandon(ctx, l)
		}
	}
	return err
}
