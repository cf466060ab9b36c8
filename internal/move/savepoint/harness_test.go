package savepoint

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

var (
	noon      = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	errKilled = errors.New("killed")
)

// A place is a storage in memory, and a clock.
type place struct {
	host.System
	t     testing.TB
	blobs map[string][]byte
	now   time.Time
	// beforeChange, if set, can fail each Put and Delete.
	beforeChange func() error
}

func newPlace(t testing.TB) *place { return &place{t: t, blobs: map[string][]byte{}, now: noon} }

func (p *place) Now() time.Time { return p.now }

func (p *place) change(apply func()) error {
	if p.beforeChange != nil {
		if err := p.beforeChange(); err != nil {
			return err
		}
	}
	apply()
	return nil
}

func (p *place) Put(_ context.Context, name string, blob []byte) error {
	return p.change(func() { p.blobs[name] = bytes.Clone(blob) })
}

func (p *place) Delete(_ context.Context, name string) error {
	return p.change(func() { delete(p.blobs, name) })
}

func (p *place) Get(_ context.Context, name string) ([]byte, error) {
	if blob, found := p.blobs[name]; found {
		return blob, nil
	}
	return nil, fs.ErrNotExist
}

func (p *place) List(_ context.Context, prefix string) ([]string, error) { return p.files(prefix), nil }

func (p *place) files(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.blobs)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

// killAfter lets only some more changes happen.
func (p *place) killAfter(changes int) {
	p.beforeChange = func() error {
		if changes--; changes < 0 {
			return errKilled
		}
		return nil
	}
}

// copied returns a place that has the files under one prefix under another.
func (p *place) copied(from, to string) *place {
	other := newPlace(p.t)
	for _, name := range p.files(from) {
		other.blobs[to+strings.TrimPrefix(name, from)] = p.blobs[name]
	}
	return other
}

func (p *place) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// saver cuts the stream into parts so small that every kind of field lies across two.
func (p *place) saver() Saver {
	scratch, err := cut.NewScratch(new(state.MemoryDisk).Open())
	p.check(err)
	return Saver{Host: p, To: p, Scratch: scratch, MaxPartBytes: 16}
}

func (p *place) save(c *cut.Cut) Info {
	p.t.Helper()
	info, err := p.saver().Write(p.t.Context(), c)
	p.check(err)
	return info
}

func (p *place) names() (names []string) {
	p.t.Helper()
	all, err := List(p.t.Context(), p)
	p.check(err)
	for _, info := range all {
		names = append(names, info.Name)
	}
	return names
}

func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		t.Fatalf("got %v, want an error with %q", err, phrases)
	}
}

func logOf(partitions ...[]record.Raw) *cut.Log {
	log := &cut.Log{MaxRecordBytes: 1 << 20, Read: func(_ context.Context, partition int32) cut.Records {
		return func(yield func(*record.Raw, error) bool) {
			for _, raw := range partitions[partition] {
				if !yield(&raw, nil) {
					return
				}
			}
		}
	}}
	for _, records := range partitions {
		log.Ends = append(log.Ends, int64(len(records)))
	}
	return log
}

func put(key, value string) record.Raw { return record.Raw{Key: []byte(key), Value: []byte(value)} }

// sample returns a cut of an app, some minutes after noon.
func sample(id, name string, minutes int) *cut.Cut {
	return &cut.Cut{
		App: id, At: noon.Add(time.Duration(minutes) * time.Minute),
		Manifest: &manifest.Manifest{
			Version: manifest.Version, App: name, Generation: 2, Stores: map[string]*manifest.Store{"counts": {}},
			Inputs: map[string]*manifest.Input{"in": {Partitions: 2}, "hop": {Partitions: 1, Queue: &manifest.Queue{Name: "hop"}}},
		},
		Topics: map[string]cut.Topic{"input": {Kafka: "in", ID: [16]byte{1, 15: 2}, Ends: []int64{9, 0}}},
		Positions: map[string]map[int32]wire.Position{
			"in":  {0: {Offset: 7, Watermark: 1234, Leaders: 3, Taken: 7, Dead: 1, Current: 5, Erased: 1, Writer: "a", Generation: 2}, 1: {Watermark: record.NoTime, Bare: true}},
			"hop": {0: {Offset: 40, Index: 2, Watermark: 10, Upstream: []int64{10, 30}, Generation: 2}},
		},
		Stores: map[string]*cut.Log{"counts": logOf([]record.Raw{put("pear", "\x01two"), put("apple", "\x01one")}, []record.Raw{put("fig", fmt.Sprint("\x01minute ", minutes))})},
		Queues: map[string]*cut.Log{"hop": logOf([]record.Raw{{Offset: 40, Value: []byte("first pack")}, {Offset: 300, Value: []byte("second")}})},
	}
}

// contents spells out all that some logs have.
func contents(ctx context.Context, logs map[string]*cut.Log) (lines []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(logs)) {
		for partition := range logs[name].Partitions() {
			for raw, err := range logs[name].Read(ctx, partition) {
				if err != nil {
					return nil, err
				}
				lines = append(lines, fmt.Sprintf("%s/%d@%d %q %q", name, partition, raw.Offset, raw.Key, raw.Value))
			}
		}
	}
	return lines, nil
}
