package savepoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/storage"
)

// A folder is where a savepoint lies. The zero folder is the storage itself.
type folder struct{ name, parent string }

func (f folder) path(file string) string { return path.Join(f.parent, f.name, file) }

func checkFolderName(name string) error {
	if !storage.IsName(name) || strings.Contains(name, "/") {
		return refuse("%.300q is not the name of a savepoint", name)
	}
	return nil
}

// A sighting is a folder as a listing showed it.
type sighting struct {
	folder
	leased bool
}

// survey returns the folders in a parent that have a prefix and any file of a savepoint, by name.
func survey(ctx context.Context, in config.Storage, parent, prefix string) (seen []sighting, _ error) {
	files, err := in.List(ctx, parent+prefix)
	if err != nil {
		return nil, fmt.Errorf("listing the savepoints: %w", err)
	}
	leased := map[string]bool{}
	for _, file := range files {
		name, file, _ := strings.Cut(strings.TrimPrefix(file, parent), "/")
		if file == headerFile || file == leaseFile || strings.HasPrefix(file, partPrefix) {
			leased[name] = leased[name] || file == leaseFile
		}
	}
	for _, name := range slices.Sorted(maps.Keys(leased)) {
		seen = append(seen, sighting{folder{name, parent}, leased[name]})
	}
	return seen, nil
}

var (
	errUnfinished = errors.New("is being written or deleted, or that was cut short")
	errAbsent     = errors.New("does not exist")
)

// readHeader refuses a folder that has none. Any other error is the storage's.
func (f folder) readHeader(ctx context.Context, in config.Storage) ([]byte, error) {
	blob, err := in.Get(ctx, f.path(headerFile))
	if !errors.Is(err, fs.ErrNotExist) {
		return blob, err
	}
	// A save removes its lease after it has written the header, and a deletion after the parts.
	if _, err := in.Get(ctx, f.path(leaseFile)); !errors.Is(err, fs.ErrNotExist) {
		return nil, cmp.Or(err, refuse("%s %w", title(f.name), errUnfinished))
	}
	parts, err := in.List(ctx, f.path(partPrefix))
	if err != nil || len(parts) == 0 {
		return nil, cmp.Or(err, refuse("%s %w", title(f.name), errAbsent))
	}
	blob, err = in.Get(ctx, f.path(headerFile))
	if errors.Is(err, fs.ErrNotExist) {
		err = damaged(f.name, errors.New("its header is missing"))
	}
	return blob, err
}

func (f folder) describe(ctx context.Context, in config.Storage) (Info, error) {
	blob, err := f.readHeader(ctx, in)
	if err != nil {
		return Info{}, err
	}
	s, err := decode[summary](f.name, blob)
	if err != nil {
		return Info{}, err
	}
	return s.info(f.name), s.checkName(f.name)
}

// List returns the savepoints in a place, oldest first. It has those whose headers are damaged
// too, so that nobody takes an older one for the newest.
func List(ctx context.Context, in config.Storage) ([]Info, error) {
	return list(ctx, in, root, "", func(Info) bool { return true })
}

func list(ctx context.Context, in config.Storage, parent, prefix string, wanted func(named Info) bool) (all []Info, _ error) {
	folders, err := survey(ctx, in, parent, prefix)
	if err != nil {
		return nil, err
	}
	for _, f := range folders {
		named := parseName(f.name)
		if !wanted(named) {
			continue
		}
		switch info, err := f.describe(ctx, in); {
		case err == nil:
			all = append(all, info)
		case errors.Is(err, errUnfinished), errors.Is(err, errAbsent):
		case errors.As(err, new(kafka.Permanent)):
			named.Damage = err
			all = append(all, named)
		default:
			return nil, fmt.Errorf("reading %s: %w", title(f.name), err)
		}
	}
	slices.SortStableFunc(all, func(a, b Info) int { return a.At.Compare(b.At) })
	return all, nil
}

// Find opens the savepoint that a user means: the storage itself, if it is one's own folder. Else it
// is the newest there of an app ID or, if that has none, of the only ID that has had one of some names.
func Find(ctx context.Context, in config.Storage, app string, appNames ...string) (Info, *cut.Cut, error) {
	info, c, err := open(ctx, in, folder{})
	if !errors.Is(err, errAbsent) {
		return info, c, err
	}
	parent := root
	all, err := List(ctx, in)
	if err == nil && len(all) == 0 { // this may be the folder that has them, whose names begin with a year
		parent = ""
		all, err = list(ctx, in, parent, "2", func(named Info) bool { return named.App != "" })
	}
	if err == nil {
		info, err = choose(all, app, appNames)
	}
	if err != nil {
		return Info{}, nil, err
	}
	return open(ctx, in, folder{info.Name, parent})
}

func choose(all []Info, app string, appNames []string) (Info, error) {
	newest, fitting := map[string]Info{}, map[string]Info{}
	for _, info := range all {
		if info.Damage != nil && info.App == "" { // nothing shows that it is not the one
			return Info{}, info.Damage
		}
		newest[shown(info.App)] = info
		if info.AppName == "" || slices.Contains(appNames, info.AppName) {
			fitting[shown(info.App)] = info
		}
	}
	if own, found := newest[shown(app)]; found {
		return own, nil
	}
	switch ids := slices.Sorted(maps.Keys(fitting)); {
	case len(ids) == 1:
		return fitting[ids[0]], nil
	case len(ids) > 1:
		return Info{}, refuse("it has no savepoint of %s, and several other IDs could be meant: give the folder of one. Their newest are:%s", app, lines(fitting))
	case len(all) > 0:
		return Info{}, refuse("it has no savepoint of this app: check the place, or give the folder of one. The newest of other apps are:%s", lines(newest))
	}
	return Info{}, refuse("it has no savepoint: give the place that `state save --to` or --savepoints was given, or one savepoint's own folder")
}

func lines(byApp map[string]Info) string {
	var text strings.Builder
	for _, app := range slices.Sorted(maps.Keys(byApp)) {
		text.WriteString("\n\t" + Folder(byApp[app].Name))
	}
	return text.String()
}
