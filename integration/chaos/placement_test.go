//go:build integration

package chaos

import (
	"fmt"
	"hash/crc32"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// A ledger is a fleet whose state follows its input's keys. The input is carried from the
// first change on, so each change is made to a ledger of its own.
type ledger struct {
	*fleet
	stop    func()
	byCRC32 atomic.Bool
}

func (w *world) startLedger() *ledger {
	l := &ledger{fleet: newFleet(w.t, w.cluster.DirectAddrs(), w.cluster.Addrs(), "ledger", "--standbys", "1")}
	l.add(w.t.TempDir())
	l.add(w.t.TempDir())
	asJava := kgo.StickyKeyPartitioner(nil)
	l.stop = l.loadBy(kgo.BasicConsistentPartitioner(func(topic string) func(*kgo.Record, int) int {
		java := asJava.ForTopic(topic)
		return func(r *kgo.Record, n int) int {
			if l.byCRC32.Load() {
				return int(crc32.ChecksumIEEE(r.Key) % uint32(n))
			}
			return java.Partition(r, n)
		}
	}), parcel)
	l.awaitSpread()
	l.awaitProgress()
	return l
}

func (w *world) changeRule() { w.unsettle(func(l *ledger) { l.byCRC32.Store(true) }) }

// addPartitions also grows the inputs that no state follows, up to a point.
func (w *world) addPartitions() {
	w.unsettle(func(l *ledger) { l.grow() })
	if f := w.fleets[w.random.IntN(len(w.fleets))]; f.added < 2 && !strings.HasPrefix(f.id, "topk") { // whose new partition's first posts would be late
		f.grow()
	}
}

func (f *fleet) grow() {
	f.added++
	testrig.Eventually(f.t, patience, func() error {
		_, _ = f.admin.UpdatePartitions(f.t.Context(), partitions+f.added, f.topic("input")) // an earlier try may have worked
		topics, err := f.admin.ListTopics(f.t.Context(), f.topic("input"))
		if n := len(topics[f.topic("input")].Partitions); err == nil && n != partitions+f.added {
			err = fmt.Errorf("%s has %d partitions", f.topic("input"), n)
		}
		return err
	})
}

// unsettle makes a change under load, and kills instances while they switch.
func (w *world) unsettle(change func(*ledger)) {
	l := w.startLedger()
	change(l)
	for range 3 {
		time.Sleep(w.upTo(time.Second))
		m := l.members[w.random.IntN(len(l.members))]
		m.process.Kill()
		m.start()
	}
	for _, m := range l.members {
		m.awaitLog("carrying an input")
	}
	l.awaitProgress()
	l.stop()
	l.awaitProgress()
	l.drain()
	l.check()
}

// check has each key's records numbered from 1 on, once each.
func (l *ledger) check() {
	l.t.Helper()
	parcels, want, got, counts := l.read("input"), map[string]int64{}, map[string]int64{}, map[string]int64{}
	for _, r := range parcels {
		counts[string(r.Key)]++
		want[fmt.Sprintf("%s has %s", r.Key, r.Value)]++
		want[fmt.Sprintf("%s has number %d", r.Key, counts[string(r.Key)])]++
	}
	for _, r := range l.read("output") {
		entry := parse[struct {
			Number int64
			Value  string
		}](l.t, r)
		got[fmt.Sprintf("%s has %s", r.Key, entry.Value)]++
		got[fmt.Sprintf("%s has number %d", r.Key, entry.Number)]++
	}
	l.report("a ledger", len(parcels), judge(got, want))
}
