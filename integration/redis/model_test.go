//go:build integration

package redis_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A changelog is one partition of a store's history, in memory.
type changelog struct {
	store   *plan.Store
	records []record.Raw
	random  *rand.Rand
}

func newChangelog(seed uint64) *changelog {
	topic := &plan.Topic{ID: [16]byte{1, byte(seed)}, DeleteRetention: time.Hour}
	return &changelog{store: &plan.Store{Name: "store", Changelog: topic}, random: rand.New(rand.NewPCG(seed, 0))}
}

// change logs n changes. Some are deletions, and some values are empty.
func (l *changelog) change(n int) {
	for range n {
		raw := record.Raw{Key: fmt.Append(nil, "key", l.random.IntN(keys)), Offset: int64(len(l.records))}
		if parts := l.random.IntN(10) - 1; parts >= 0 {
			raw.Value = wire.BeginChange(nil)
			for range parts {
				raw.Value = fmt.Append(raw.Value, l.random.Uint64())
			}
		}
		l.records = append(l.records, raw)
	}
}

func (l *changelog) contents() map[string]string {
	contents := map[string]string{}
	for _, raw := range l.records {
		delete(contents, string(raw.Key))
		if raw.Value != nil {
			contents[string(raw.Key)] = string(raw.Value[1:])
		}
	}
	return contents
}

func (l *changelog) now() (restore.Log, error) {
	return restore.Log{Topic: l.store.Changelog, End: int64(len(l.records)), At: time.Now()}, nil
}

type tail struct {
	log      *changelog
	position int64
	err      error
}

func (t *tail) Position() int64 { return t.position }
func (t *tail) AtEnd() bool     { return t.position >= int64(len(t.log.records)) }
func (t *tail) Close()          {}

func (t *tail) Next() (*record.Raw, error) {
	if t.AtEnd() || t.err != nil {
		return nil, t.err
	}
	t.position++
	return &t.log.records[t.position-1], nil
}

// A machine is an instance's disk and its tie to Redis, with no engine.
type machine struct {
	t *testing.T
	*checkpoint.Uploader
	log    *changelog
	counts checkpoint.Counts
	logged bytes.Buffer
}

func newMachine(t *testing.T, url string, log *changelog) *machine {
	m := &machine{t: t, log: log}
	settings := config.Default("app")
	// So little that a few thousand keys make many chunks and deltas.
	settings.Memory, settings.Redis, settings.Logger = 4<<20, parse(t, url), slog.New(slog.NewTextHandler(&m.logged, nil))
	vault, err := checkpoint.Open(&settings, &m.counts)
	check(t, err)
	db, err := state.Open("", state.Options{FS: vfs.NewMem(), Memory: 8 << 20, Log: slog.Default()})
	check(t, err)
	t.Cleanup(func() {
		vault.Close()
		check(t, db.Close())
		if strings.Contains(m.logged.String(), password) {
			t.Errorf("the password is in the log: %s", &m.logged)
		}
	})
	m.Uploader = &checkpoint.Uploader{
		Vault: vault, DB: db, Share: func() float64 { return 1 },
		Tail: func(_ *plan.Topic, _ int32, offset int64, _ func()) checkpoint.Tail {
			return &tail{log: log, position: offset}
		},
	}
	return m
}

func (m *machine) local() *state.Copy {
	local, err := m.DB.Copy("store", 0)
	check(m.t, err)
	return local
}

// catchUp replays the changelog, and returns how many records that took.
func (m *machine) catchUp() int64 {
	log, _ := m.log.now()
	replay, err := restore.Begin(m.local(), log)
	check(m.t, err)
	from := replay.Offset()
	for reader := (&tail{log: m.log, position: from}); !reader.AtEnd(); {
		_, err := replay.Apply(reader, log)
		check(m.t, err)
	}
	return log.End - from
}

func (m *machine) upload() { m.Upload(m.t.Context(), []checkpoint.Part{{Store: m.log.store}}) }

// work makes changes, as the task's owner, and checkpoints them.
func (m *machine) work(changes int) {
	m.log.change(changes)
	m.catchUp()
	m.upload()
}

// restore starts as a task does, checks the state, and returns how many records it replayed.
func (m *machine) restore() int64 {
	m.t.Helper()
	log, _ := m.log.now()
	m.Vault.Restore(m.t.Context(), m.local(), log, m.log.now)
	replayed, got := m.catchUp(), map[string]string{}
	check(m.t, m.local().Scan(state.Span{}, func(key, value []byte) bool {
		got[string(key)] = string(value)
		return true
	}))
	if want := m.log.contents(); !maps.Equal(got, want) {
		m.t.Fatalf("the restored %d entries differ from the %d that are right", len(got), len(want))
	}
	return replayed
}

func (m *machine) restoreFromRedisAlone() *machine {
	m.t.Helper()
	if m.restore() != 0 {
		m.t.Fatalf("the changelog was read, and the log is: %s", &m.logged)
	}
	return m
}

func (m *machine) restoreFromChangelogAlone(reason string) {
	m.t.Helper()
	if replayed := m.restore(); replayed != int64(len(m.log.records)) || m.counts.RestoreFailures.Load() != 1 {
		m.t.Fatalf("%d records were replayed, with %d failures counted", replayed, m.counts.RestoreFailures.Load())
	}
	check(m.t, errors.Join(mentions(m.logged.String(), "restoring from the changelog"), mentions(m.logged.String(), reason)))
}
