package state_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/state"
)

type exportRig struct {
	*testing.T
	fs *vfs.MemFS
	db *state.DB
}

func newExportRig(t *testing.T, fs *vfs.MemFS) exportRig {
	r := exportRig{T: t, fs: fs}
	db, err := state.Open("db", state.Options{FS: fs, Memory: 8 << 20, Log: slog.Default()})
	r.must(err)
	t.Cleanup(func() { r.must(db.Close()) })
	r.db = db
	return r
}

func (r exportRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r exportRig) open(partition int32) *state.Copy {
	c, err := r.db.Copy("store", partition)
	r.must(err)
	return c
}

func (r exportRig) fill(partition int32, offset int64, entries map[string]string) {
	w := r.open(partition).Writer()
	for key, value := range entries {
		w.Set([]byte(key), []byte(value))
	}
	r.must(w.Close(state.Mark{Offset: offset, AsOf: time.Now()}))
}

func (r exportRig) contents(partition int32) map[string]string {
	found := map[string]string{}
	r.must(r.open(partition).Scan(state.Span{}, func(key, value []byte) bool {
		found[string(key)] = string(value)
		return true
	}))
	return found
}

func randomEntries(n int) map[string]string {
	random, entries := rand.New(rand.NewPCG(1, 2)), map[string]string{"": "empty key", "empty value": ""}
	for i := range n {
		entries[fmt.Sprint("key", i)] = fmt.Sprint(random.Uint64())
	}
	return entries
}

func TestImportReplacesOneCopyWithExportedRuns(t *testing.T) {
	from, to := newExportRig(t, vfs.NewMem()), newExportRig(t, vfs.NewCrashableMem())
	want, neighbour, stale := randomEntries(3000), map[string]string{"other": "partition"}, map[string]string{"stale": "entry"}
	from.fill(1, 10, want)
	to.fill(1, 5, stale)
	to.fill(2, 5, neighbour)

	into, tables := to.open(1).Import(3), 0
	defer into.Close()
	from.must(state.NewRun(from.open(1), 4<<10, func(table []byte) error { tables++; return into.Add(0, table) }).Export())
	delta := state.NewRun(from.open(1), 4<<10, func(table []byte) error { return into.Add(2, table) })
	from.must(errors.Join(delta.Set([]byte("key1"), nil), delta.Set([]byte("key2"), []byte{}), delta.Flush()))
	delete(want, "key1")
	want["key2"] = ""
	if tables < 5 || !maps.Equal(to.contents(1), stale) {
		t.Fatalf("%d tables, and %d entries before the commit", tables, len(to.contents(1)))
	}
	to.must(into.Commit(state.Mark{Offset: 10, AsOf: time.Now()}))
	if !maps.Equal(to.contents(1), want) || !maps.Equal(to.contents(2), neighbour) || to.open(1).Mark().Offset != 10 {
		t.Errorf("%d entries of %d, %v beside them, mark %v", len(to.contents(1)), len(want), to.contents(2), to.open(1).Mark())
	}

	// The new mark is not flushed yet, and the old one must not speak for the new data.
	if mark := newExportRig(t, to.fs.CrashClone(vfs.CrashCloneCfg{})).open(1).Mark(); mark.Offset != -1 {
		t.Errorf("after a crash the mark is %v", mark)
	}
}

func TestExportFailsIfTheCopyIsWipedMeanwhile(t *testing.T) {
	r := newExportRig(t, vfs.NewMem())
	r.fill(0, 10, randomEntries(1000))
	if err := state.NewRun(r.open(0), 1<<10, func([]byte) error { return r.open(0).Wipe() }).Export(); !errors.Is(err, state.ErrEmptied) {
		t.Errorf("got %v", err)
	}
}

func TestReadSSTableTellsEmptyFromDeleted(t *testing.T) {
	r := newExportRig(t, vfs.NewMem())
	var got []string
	run := state.NewRun(r.open(0), 1<<10, func(table []byte) error {
		return r.open(0).ReadSSTable(table, func(key, value []byte) bool {
			got = append(got, fmt.Sprintf("%s=%s %v", key, value, value == nil))
			return true
		})
	})
	r.must(errors.Join(run.Set([]byte("a"), nil), run.Set([]byte("b"), []byte{}), run.Set([]byte("c"), []byte("1")), run.Flush()))
	if want := []string{"a= true", "b= false", "c=1 false"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
