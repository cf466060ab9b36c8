package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/storage"
)

// A Storage has neither a compare-and-set nor expiry.
//
// For the first, a swap reads the manifest just before it writes it. Two uploaders can both
// pass that test. The later manifest then wins, and may be the older one, or lack chunks that
// the other has deleted. Neither makes it wrong: a chunk has a name that is never used again
// and a checksum that covers the name, so a restore gets what the manifest meant or fails. The
// owner's next swap finds the loss, and uploads a new base.
//
// For the second, a swap lists the checkpoint's blobs first, and afterwards deletes those that
// it does not need. That takes whatever crashes have left. It needs no clock to spare an upload
// that is under way, as one that began before the swap has been overtaken by it.
//
// Turned down: a lease, which a frozen process outlives; and a manifest for each writer, of
// which readers would take the newest, since then no one may delete another's layers.

const (
	// blobTimeout is generous, since a first request may have to find credentials.
	blobTimeout = 10 * time.Second
	blobLatency = 200 * time.Millisecond
	deletions   = 8 // at once
)

// A blobServer keeps a checkpoint under checkpoints/APP/STORE/CHANGELOG-ID/PARTITION/. With the
// changelog's ID there, what has gone out of use can be told by its name.
type blobServer struct {
	blobs config.Storage
	root  string
}

func (v *Vault) useStorage(settings *config.Settings) error {
	blobs, err := storage.Open(settings.Checkpoints)
	if err != nil {
		return fmt.Errorf("checkpoints: %w", err)
	}
	s := blobServer{blobs: storage.Bounded(blobs), root: "checkpoints/" + settings.AppID + "/"}
	v.server, v.name, v.timeout, v.latency = s, "the storage", blobTimeout, blobLatency
	v.thrift = &thrift{server: s, interval: min(flushesPerRound*settings.CheckpointInterval, settings.EraseWithin/8)}
	v.log = settings.Log()
	if settings.Checkpoints.Storage == nil {
		v.log = v.log.With("checkpoints", settings.Checkpoints.URL)
	}
	return nil
}

func (s blobServer) storeDir(store string, changelog *plan.Topic) string {
	return fmt.Sprintf("%s%s/%x/", s.root, store, changelog.ID)
}

func (s blobServer) placeOf(store string, changelog *plan.Topic, partition int32) place {
	return place(s.storeDir(store, changelog) + strconv.Itoa(int(partition)))
}

func (p place) dir() string { return string(p) + "/" }

func (p place) manifestName() string { return p.dir() + "manifest" }

func (p place) chunkName(l layer, number int) string {
	return p.dir() + l.ID + "." + strconv.Itoa(number)
}

// has reports whether a blob is a chunk of one of the layers.
func (p place) has(layers []layer, name string) bool {
	id, _, _ := strings.Cut(strings.TrimPrefix(name, p.dir()), ".")
	return slices.ContainsFunc(layers, func(l layer) bool { return l.ID == id })
}

func (blobServer) close() {} // calls end with their contexts

func (s blobServer) load(ctx context.Context, at place) (*manifest, error) {
	stored, err := s.blobs.Get(ctx, at.manifestName())
	if errors.Is(err, fs.ErrNotExist) {
		return new(manifest), nil
	}
	if err != nil {
		return nil, err
	}
	return decode(at, string(stored))
}

func (s blobServer) putChunk(ctx context.Context, at place, l layer, table []byte) error {
	return s.blobs.Put(ctx, at.chunkName(l, l.Chunks), sealChunk(at.dir()+l.ID, strconv.Itoa(l.Chunks), table))
}

func (s blobServer) getChunk(ctx context.Context, at place, l layer, number int) (table []byte, err error) {
	key, field := at.dir()+l.ID, strconv.Itoa(number)
	chunk, err := s.blobs.Get(ctx, at.chunkName(l, number))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errGone(key, field)
	}
	if err != nil {
		return nil, err
	}
	return openChunk(key, field, chunk)
}

func (s blobServer) dropLayer(ctx context.Context, at place, l layer) {
	var names []string
	for number := range l.Chunks {
		names = append(names, at.chunkName(l, number))
	}
	_ = s.delete(ctx, names)
}

// swap leaves the layers that it replaces until the next one, for whoever is reading them,
// unless they are from before an erasure.
func (s blobServer) swap(ctx context.Context, at place, old, next *manifest) error {
	names, err := s.blobs.List(ctx, at.dir())
	if err != nil {
		return err
	}
	current, err := s.load(ctx, at)
	switch {
	case current == nil:
		return err
	case current.stored != old.stored:
		return errOvertaken
	case len(next.Layers) == 0: // a restore is waiting, so the chunks are left to the owner
		return s.blobs.Delete(ctx, at.manifestName())
	case !whole(at, next.Layers, names):
		return errIncomplete
	}
	next.stored = next.encode(at)
	if next.stored != old.stored {
		if err := s.blobs.Put(ctx, at.manifestName(), []byte(next.stored)); err != nil {
			return err
		}
	}
	kept := next.Layers
	if len(old.Layers) > 0 && old.Layers[0].Horizon >= next.Layers[0].Horizon {
		kept = slices.Concat(kept, old.Layers)
	}
	return s.keepOnly(ctx, at, kept, names)
}

func whole(at place, layers []layer, names []string) bool {
	slices.Sort(names)
	for _, l := range layers {
		for number := range l.Chunks {
			if _, found := slices.BinarySearch(names, at.chunkName(l, number)); !found {
				return false
			}
		}
	}
	return true
}

// keepOnly deletes those of the named chunks that are in none of the layers.
func (s blobServer) keepOnly(ctx context.Context, at place, layers []layer, names []string) error {
	return s.delete(ctx, slices.DeleteFunc(names, func(name string) bool { return name == at.manifestName() || at.has(layers, name) }))
}

// tidy does a swap's deleting where none can be made, as in a storage that is full. A
// checkpoint from before the horizon goes too, since it cannot be replaced.
func (s blobServer) tidy(ctx context.Context, at place, horizon int64) error {
	names, err := s.blobs.List(ctx, at.dir())
	if err != nil {
		return err
	}
	m, err := s.load(ctx, at)
	switch {
	case err != nil && !errors.Is(err, errDamaged):
		return err
	case len(m.Layers) == 0 || m.Layers[0].Horizon < horizon:
		return s.delete(ctx, names)
	}
	return s.keepOnly(ctx, at, m.Layers, names)
}

// inLayout matches what follows the root in the names that this release gives.
var inLayout = regexp.MustCompile(`^[^/]+/[0-9a-f]{32}/[0-9]+/[^/]+$`)

// sweep deletes the checkpoints of all other changelogs than the stores': those of other
// generations, and of stores that the app no longer has.
func (s blobServer) sweep(ctx context.Context, stores []*plan.Store) error {
	names, err := s.blobs.List(ctx, s.root)
	if err != nil {
		return err
	}
	for _, store := range stores {
		if store.Changelog != nil {
			dir := s.storeDir(store.Name, store.Changelog)
			names = slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, dir) })
		}
	}
	return s.delete(ctx, slices.DeleteFunc(names, func(name string) bool { return !inLayout.MatchString(strings.TrimPrefix(name, s.root)) }))
}

func (s blobServer) delete(ctx context.Context, names []string) error {
	group, going := errgroup.WithContext(ctx)
	group.SetLimit(deletions)
	for _, name := range names {
		group.Go(func() error { return s.blobs.Delete(going, name) })
	}
	return group.Wait()
}
