package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

const (
	// flushesPerRound makes a round a minute, by default.
	flushesPerRound = 12
	// sweepInterval is how often a busy app looks for what a zombie of another generation has written.
	sweepInterval = time.Hour
)

// A thrift spares a Storage's requests, which cost money. Rounds are further apart, and pass
// over the parts that are settled: those whose checkpoints a round has found up to date and
// whole. So the last upload of a part is followed by one more look, which also deletes what the
// upload replaced, and then by none. A new horizon unsettles everything, at once.
//
// Only the uploader uses it. It is nil for Redis, whose keys must be renewed.
type thrift struct {
	server   blobServer
	interval time.Duration // between rounds

	horizon        int64
	settled        map[Part]state.Mark
	ended, sweptAt time.Time // the last round, and the last sweep that succeeded
}

func (u *Uploader) uploadThriftily(ctx context.Context, parts []Part) {
	t := u.Vault.thrift
	if t.settled == nil || t.horizon != u.horizon() {
		*t = thrift{server: t.server, interval: t.interval, horizon: u.horizon(), settled: map[Part]state.Mark{}}
	}
	// Another owner may do anything to the checkpoint of a part that has left.
	maps.DeleteFunc(t.settled, func(part Part, _ state.Mark) bool { return !slices.Contains(parts, part) })
	if time.Since(t.ended) < t.interval {
		return
	}
	parts = slices.DeleteFunc(slices.Clone(parts), u.isSettled)
	if len(parts) == 0 && !t.sweptAt.IsZero() {
		return
	}
	err := t.sweep(ctx, u.Stores) // first, as it makes room
	if !unreachable(err) {
		err = errors.Join(err, u.round(ctx, parts))
	}
	if len(parts) > 0 || err != nil { // or an instance's first upload would wait for its first sweep's interval
		t.ended = time.Now()
	}
	u.Vault.uploaded(ctx, err)
}

func (u *Uploader) isSettled(part Part) bool {
	local, err := u.copyOf(part)
	if local == nil {
		return err == nil
	}
	// A store may stand still while its task goes on. Its checkpoint must then be dated anew
	// before it gets too old to be extended.
	mark, settled := local.Mark(), u.Vault.thrift.settled[part]
	if mark.Offset == settled.Offset && mark.AsOf.Sub(settled.AsOf) <= part.Store.Changelog.DeleteRetention/4 {
		return true
	}
	delete(u.Vault.thrift.settled, part)
	return false
}

func (t *thrift) sweep(ctx context.Context, stores []*plan.Store) error {
	if time.Since(t.sweptAt) < sweepInterval {
		return nil
	}
	if err := t.server.sweep(ctx, stores); err != nil {
		return fmt.Errorf("looking for checkpoints that are out of use: %w", err)
	}
	t.sweptAt = time.Now()
	return nil
}

func (t *thrift) settle(part Part, mark state.Mark) {
	if t != nil {
		t.settled[part] = mark
	}
}

// failed frees what it can after an upload that has failed, as Redis's expiry would.
func (t *thrift) failed(ctx context.Context, part Part, cause error) {
	if t != nil && !unreachable(cause) {
		_ = t.server.tidy(ctx, part.placeIn(t.server), t.horizon) // the cause is what is logged
	}
}
