package lines

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
)

// Find returns a store by its name, or says which there are.
func Find(g *plan.Graph, name string) (*plan.Store, error) {
	if s := g.Store(name); s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("there is no store %q: %s", name, Stores(g))
}

// Stores names a graph's, with Weir's own last.
func Stores(g *plan.Graph) string {
	var users, own []string
	for _, s := range g.Stores {
		if s.Queryable() {
			users = append(users, s.Name)
		} else {
			own = append(own, s.Name)
		}
	}
	if len(g.Stores) == 0 {
		return "the app has none"
	}
	return "the stores are " + strings.Join(slices.Concat(users, own), ", ")
}

// A dump writes one store, a task at a time.
type dump struct {
	move.Mover
	store  *plan.Store
	stored *manifest.Snapshot
	out    *bufio.Writer // which keeps its error

	starts map[*plan.Store][]int64 // of the changelogs that have been checked
	tables []*cut.Table            // the task's
	done   int64
}

// Dump writes a store's committed entries, and changes nothing. The app may be running. Policy is
// how it treats the records of a global store.
func Dump(ctx context.Context, m move.Mover, s *plan.Store, policy task.Policy, out io.Writer) (err error) {
	d := &dump{Mover: m, out: bufio.NewWriterSize(out, 64<<10), starts: map[*plan.Store][]int64{}}
	defer lookOnly(m.Graph)()
	if d.stored, err = manifest.Locate(ctx, m.Cluster, m.Graph, m.Applicant.Abandon); err != nil {
		return err
	}
	if err := d.stored.CheckMigrated(m.Graph); err != nil {
		return err
	}
	if d.store, err = Find(m.Graph, s.Name); err != nil { // a shelf is made anew as the graph is fitted
		return err
	}
	switch {
	case s.Kind == plan.Global:
		err = d.writeGlobal(ctx, policy)
	case d.stored.IsBlank():
		return fmt.Errorf("no app with the ID %s has run on this cluster: check --app-id", m.Graph.App.ID)
	default:
		err = d.writeTasks(ctx)
	}
	return cmp.Or(err, d.out.Flush())
}

func (d *dump) writeTasks(ctx context.Context) error {
	if err := d.stored.CheckFinished(); err != nil {
		return err
	}
	if err := d.checkChangelog(ctx, d.store); err != nil {
		return err
	}
	write := d.writeEntries
	switch f := d.Graph.Function(d.store.Name); {
	case f != nil && f.Windows != nil:
		write = d.writeWindows
	case d.store.Kind == plan.Timers, d.store.Kind == plan.Ticks:
		write = d.writeTimers
	}
	for partition := range d.store.Changelog.Partitions {
		entries, err := d.read(ctx, d.store, partition)
		if err == nil {
			err = write(ctx, partition, entries)
		}
		for _, table := range d.tables {
			err = cmp.Or(err, table.Drop())
		}
		if d.tables = nil; err != nil {
			return err
		}
	}
	return nil
}

func (d *dump) table() (*cut.Table, error) {
	table, err := d.Scratch.Table()
	if err == nil {
		d.tables = append(d.tables, table)
	}
	return table, err
}

func (d *dump) count(step string) {
	if d.done++; d.Progress != nil && d.done%(64<<10) == 0 {
		d.Progress(step, d.done)
	}
}

// writeGlobal loads the store as an instance would.
func (d *dump) writeGlobal(ctx context.Context, policy task.Policy) error {
	env := &task.Env{Host: d.Cluster, Graph: d.Graph, Policy: policy, DB: d.Scratch.DB()}
	env.CacheBytes.Store(fetchBytes)
	loading, stop := context.WithCancel(ctx)
	defer stop()
	err := restore.FollowGlobal(loading, d.Cluster, env, d.store.Source, fetchBytes, stop)
	if loaded := loading.Err() != nil && ctx.Err() == nil; !loaded {
		return cmp.Or(err, ctx.Err())
	}
	local, err := env.DB.Copy(d.store.Name, 0)
	if err != nil {
		return err
	}
	return d.writeEntries(ctx, 0, part{copy: local})
}

// each visits a copy's entries until that fails. No table may be written meanwhile.
func each(ctx context.Context, entries *state.Copy, visit func(key, value []byte) error) (failure error) {
	err := entries.Scan(state.Span{}, func(key, value []byte) bool {
		failure = cmp.Or(visit(key, value), ctx.Err())
		return failure == nil
	})
	return errors.Join(err, failure)
}

func (d *dump) writeEntries(ctx context.Context, partition int32, entries part) (err error) {
	s := d.store
	keys, values, isTasks := keysOf(s.Keys), valuesOf(s.Values), d.ownership(partition)
	if !s.Queryable() && s.Split != plan.ByKey { // its codecs are those of what lies somewhere in its entries
		keys, values = keysOf(plan.Codec{}), valuesOf(plan.Codec{})
	}
	write := func(key, value []byte) (written bool, _ error) {
		return true, cmp.Or(d.field(`{"key`, keys, key), d.field(`,"value`, values, value))
	}
	if s.Collection != nil {
		if write, err = d.collectionWriter(ctx, partition, keys); err != nil {
			return err
		}
	}
	var deadlines part
	if s.ExpiresOnEvents {
		if deadlines, err = d.read(ctx, s.Expiry, partition); err != nil {
			return err
		}
	}
	return each(ctx, entries.copy, func(key, value []byte) error {
		more := ""
		if s.ExpiresOnEvents {
			encoded, err := get(deadlines.copy, task.DeadlineKey(key))
			if encoded == nil { // it has gone since
				return err
			}
			deadline, _ := binary.Varint(encoded)
			more = fmt.Sprintf(`,"time":%d`, deadline-s.FirstTTL.Milliseconds())
		}
		written, err := write(key, value)
		if err != nil || !written {
			return err
		}
		return d.endLine(more, partition, isTasks(key))
	})
}

// field writes what begins with its name, and then that again for its bytes if they are needed.
func (d *dump) field(begins string, f *form, data []byte) error {
	text, exact, err := f.write(data)
	if err != nil {
		return err
	}
	d.print(begins, `":`, string(text))
	if !exact {
		d.print(",", begins[1:], fmt.Sprintf(`Hex":"%x"`, data))
	}
	return nil
}

func (d *dump) print(texts ...string) {
	for _, text := range texts {
		_, _ = d.out.WriteString(text)
	}
}

func (d *dump) endLine(more string, partition int32, isTasks bool) error {
	if d.print(more); isTasks {
		d.print(fmt.Sprintf(`,"task":%d`, partition))
	}
	_, err := d.out.WriteString("}\n")
	return err
}

// ownership returns what reports whether a key is the task's own, so that another may have it too.
func (d *dump) ownership(partition int32) func(key []byte) bool {
	s := d.store
	if s.Stage == nil || s.Changelog.Partitions == 1 {
		return func([]byte) bool { return false }
	}
	if s.Kind == plan.Shelf || s.PlacedBy() == nil {
		return func([]byte) bool { return true }
	}
	isHome, chosen := homeTest(d.Graph, s), s.Split == plan.ByOwnKey && s.Queryable() && !d.stored.KeysAtHome(s)
	return func(key []byte) bool { return chosen && (isHome == nil || !isHome(key, partition)) }
}
