package checkpoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

const keys = 600

// A world is one partition of a store's history and a storage, both in memory.
type world struct {
	t       *testing.T
	random  *rand.Rand
	store   *plan.Store
	records []record.Raw

	mu    sync.Mutex
	blobs map[string][]byte
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{t: t, random: rand.New(rand.NewPCG(seed, 0)), blobs: map[string][]byte{}}
	w.beginGeneration(1)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) beginGeneration(id byte) {
	w.store, w.records = &plan.Store{Name: "store", Changelog: &plan.Topic{ID: [16]byte{id}, DeleteRetention: time.Hour}}, nil
}

// set logs a change. A nil value is a deletion.
func (w *world) set(key string, value []byte) {
	if value != nil {
		value = append(wire.BeginChange(nil), value...)
	}
	w.records = append(w.records, record.Raw{Key: []byte(key), Value: value, Offset: int64(len(w.records))})
}

// noise cannot be compressed, so it is stored as it is.
func (w *world) noise() []byte {
	value := make([]byte, 300)
	for i := range value {
		value[i] = byte(w.random.Uint32())
	}
	return value
}

func (w *world) change(n int) {
	for range n {
		var value []byte
		if w.random.IntN(10) > 0 {
			value = w.noise()
		}
		w.set(fmt.Sprint("key", w.random.IntN(keys)), value)
	}
}

func (w *world) log() (restore.Log, error) {
	return restore.Log{Topic: w.store.Changelog, End: int64(len(w.records)), At: time.Now()}, nil
}

func (w *world) names() []string { return slices.Sorted(maps.Keys(w.blobs)) }

func (w *world) dir() string { return fmt.Sprintf("checkpoints/app/store/%x/0/", w.store.Changelog.ID) }

func (w *world) holds(value []byte) bool {
	return slices.ContainsFunc(w.names(), func(name string) bool { return bytes.Contains(w.blobs[name], value) })
}

// expectNoGarbage wants a manifest, the chunks that it lists, and nothing else.
func (w *world) expectNoGarbage() {
	w.t.Helper()
	m, err := decode(place(strings.TrimSuffix(w.dir(), "/")), string(w.blobs[w.dir()+"manifest"]))
	w.check(err)
	want := []string{w.dir() + "manifest"}
	for _, l := range m.Layers {
		for chunk := range l.Chunks {
			want = append(want, fmt.Sprintf("%s%s.%d", w.dir(), l.ID, chunk))
		}
	}
	slices.Sort(want)
	if !slices.Equal(w.names(), want) {
		w.t.Fatalf("the storage has %q, and needs %q", w.names(), want)
	}
}

type tail struct {
	*world
	position int64
}

func (t *tail) Position() int64 { return t.position }
func (t *tail) AtEnd() bool     { return t.position >= int64(len(t.records)) }
func (t *tail) Close()          {}

func (t *tail) Next() (*record.Raw, error) {
	if t.AtEnd() {
		return nil, nil
	}
	t.position++
	return &t.records[t.position-1], nil
}

// A machine is an instance's disk and its way to the storage, with no engine.
type machine struct {
	*world
	Uploader
	counts Counts
	logged bytes.Buffer

	calling  sync.Mutex
	requests int
	// before, if set, comes before each request, and fails it with its error.
	before func(method string) error
}

// machine returns one whose rounds need not wait.
func (w *world) machine() *machine {
	m, settings := &machine{world: w}, config.Default("app")
	// So little memory that a few hundred keys make several chunks.
	settings.Memory, settings.CheckpointInterval = 12<<20, 0
	settings.Checkpoints, settings.Logger = config.Place{Storage: m}, slog.New(slog.NewTextHandler(&m.logged, nil))
	vault, err := Open(&settings, &m.counts)
	w.check(err)
	// Unbounded, so that no request outlasts the call that made it.
	vault.thrift.server.blobs = m
	vault.server = vault.thrift.server
	db, err := state.Open("", state.Options{FS: vfs.NewMem(), Memory: 8 << 20, Log: slog.Default()})
	w.check(err)
	w.t.Cleanup(func() { w.check(db.Close()) })
	m.Uploader = Uploader{
		Vault: vault, DB: db, Stores: []*plan.Store{w.store}, Share: func() float64 { return 1 },
		Tail: func(_ *plan.Topic, _ int32, offset int64, _ func()) Tail { return &tail{w, offset} },
	}
	return m
}

func (m *machine) request(method string, do func()) error {
	m.calling.Lock()
	defer m.calling.Unlock()
	m.requests++
	if m.before != nil {
		if err := m.before(method); err != nil {
			return err
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	do()
	return nil
}

func (m *machine) Put(_ context.Context, name string, blob []byte) error {
	return m.request("Put", func() { m.blobs[name] = bytes.Clone(blob) })
}

func (m *machine) Get(_ context.Context, name string) (blob []byte, _ error) {
	var found bool
	err := m.request("Get", func() { blob, found = m.blobs[name] })
	if err == nil && !found {
		err = fs.ErrNotExist
	}
	return bytes.Clone(blob), err
}

func (m *machine) List(_ context.Context, prefix string) (names []string, _ error) {
	err := m.request("List", func() {
		names = slices.DeleteFunc(m.names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
		slices.Reverse(names)
	})
	return names, err
}

func (m *machine) Delete(_ context.Context, name string) error {
	return m.request("Delete", func() { delete(m.blobs, name) })
}

var errKilled = errors.New("killed")

// interrupt calls a function before one of the next requests. After an error, no other is made.
func (m *machine) interrupt(step int, do func() error) {
	var err error
	at := m.requests + step
	m.before = func(string) error {
		if m.requests == at {
			err = do()
		}
		return err
	}
}

func (m *machine) local() *state.Copy {
	local, err := m.DB.Copy("store", 0)
	m.check(err)
	return local
}

// catchUp replays the changelog, and returns how many records that took.
func (m *machine) catchUp() int64 {
	log, _ := m.log()
	replay, err := restore.Begin(m.local(), log)
	m.check(err)
	from := replay.Offset()
	for reader := (&tail{m.world, from}); !reader.AtEnd(); {
		_, err := replay.Apply(reader, log)
		m.check(err)
	}
	return log.End - from
}

func (m *machine) upload() { m.Upload(m.t.Context(), []Part{{Store: m.Stores[0]}}) }

// work makes changes, as the task's owner, and checkpoints them.
func (m *machine) work(changes int) {
	m.change(changes)
	m.catchUp()
	m.upload()
}

// idle makes as many rounds as it takes to mend a checkpoint, look at it, and have it be settled.
func (m *machine) idle() {
	m.upload()
	m.upload()
}

// restore starts as a task does on an empty disk, checks the state, and returns how many records it replayed.
func (m *machine) restore() int64 {
	m.t.Helper()
	m.check(m.local().Wipe())
	log, _ := m.log()
	m.Vault.Restore(m.t.Context(), m.local(), log, m.log)
	replayed, got, want := m.catchUp(), map[string]string{}, map[string]string{}
	m.check(m.local().Scan(state.Span{}, func(key, value []byte) bool {
		got[string(key)] = string(value)
		return true
	}))
	for _, raw := range m.records {
		delete(want, string(raw.Key))
		if raw.Value != nil {
			want[string(raw.Key)] = string(raw.Value[1:])
		}
	}
	if !maps.Equal(got, want) {
		m.t.Fatalf("the restored %d entries differ from the %d that are right", len(got), len(want))
	}
	return replayed
}

func (m *machine) restoreWithoutReplay() {
	m.t.Helper()
	if replayed := m.restore(); replayed != 0 {
		m.t.Fatalf("%d records were replayed, and the log is: %s", replayed, &m.logged)
	}
}
