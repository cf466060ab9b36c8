package savepoint

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/weirstream/weir/config"
)

// A writer that has been silent for half of a lease gives up, so a sweep and a header can cross
// only if two clocks differ by the other half.
const renewEvery, leaseLength = 30 * time.Second, 10 * time.Minute

// A lease is a file with the time when its folder was last known to be in use.
type lease struct {
	in      config.Storage
	name    string
	now     func() time.Time
	renewed time.Time
}

func leasePath(name string) string { return Folder(name) + "/" + leaseFile }

func (l *lease) renew(ctx context.Context) error {
	now := l.now().Round(0) // the wall clock also runs while the machine sleeps
	switch silence := now.Sub(l.renewed); {
	case l.renewed.IsZero():
	case silence < renewEvery:
		return nil
	case silence > leaseLength/2:
		return errors.New("the save was held up for so long that it may have been taken for dead: try again")
	}
	l.renewed = now
	return l.in.Put(ctx, leasePath(l.name), now.UTC().AppendFormat(nil, time.RFC3339))
}

func (l *lease) release(ctx context.Context) error { return l.in.Delete(ctx, leasePath(l.name)) }

// Delete removes a savepoint. If it is cut short, there is either all of it or what a sweep clears away.
func Delete(ctx context.Context, in config.Storage, name string) error {
	if err := checkFolderName(name); err != nil {
		return err
	}
	if err := in.Put(ctx, leasePath(name), nil); err != nil { // one that has run out
		// The disk may be full, which is when a deletion is needed most.
		return errors.Join(remove(ctx, in, name), ctx.Err())
	}
	return remove(ctx, in, name)
}

// remove deletes a folder's header first, and its lease last.
func remove(ctx context.Context, in config.Storage, name string) error {
	parts, err := in.List(ctx, Folder(name)+"/"+partPrefix)
	if err != nil {
		return err
	}
	slices.Sort(parts)
	for _, file := range slices.Concat([]string{path.Join(Folder(name), headerFile)}, parts, []string{leasePath(name)}) {
		if err := in.Delete(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

// Sweep clears away what an app's saves and deletions have left that were killed.
func Sweep(ctx context.Context, in config.Storage, app string, now time.Time) error {
	folders, err := survey(ctx, in, root, "")
	for _, f := range folders {
		if f.leased && parseName(f.name).App == shown(app) && err == nil {
			err = sweep(ctx, in, f.name, now)
		}
	}
	return err
}

func sweep(ctx context.Context, in config.Storage, name string, now time.Time) error {
	text, err := in.Get(ctx, leasePath(name))
	if err != nil {
		return unlessMissing(err)
	}
	renewed, _ := time.Parse(time.RFC3339, string(text)) // a deletion's has no time
	if now.Sub(renewed) < leaseLength {
		return nil
	}
	_, err = in.Get(ctx, path.Join(Folder(name), headerFile))
	switch {
	case err == nil:
		return in.Delete(ctx, leasePath(name))
	case errors.Is(err, fs.ErrNotExist):
		return remove(ctx, in, name)
	}
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
