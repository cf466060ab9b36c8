//go:build integration

package bench

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

var (
	bigKeys = flag.Int("keys", 5_000_000, "how many keys the bigstate benchmarks have")
	loaded  = flag.String("loaded", "", "APP-ID,STATE-DIR of a bigstate app that is loaded already, which BenchmarkRecovery then uses and keeps")
)

const passes = 3

// A site is a bigstate app that has been loaded, and now takes 10,000 records a second.
type site struct {
	*watcher
	disk    string
	running *testrig.Process
	forgot  atomic.Int64 // outputs that show a key to have lost an update
}

func newSite(b *testing.B, keys int, args ...string) *site {
	w, s := newWorkload(b, "bigstate"), &site{disk: b.TempDir()}
	if id, disk, given := strings.Cut(*loaded, ","); given && keys == *bigKeys {
		w.id, s.disk, w.keep = id, disk, true
	} else {
		w.finish(w.start("gen", "--keys", strconv.Itoa(keys), "--count", strconv.Itoa(passes*keys)))
	}
	began := time.Now()
	loader := w.finish(w.start("run", append(args, "--state-dir", s.disk, "--until-end")...))
	b.Logf("%d keys: loading took %v and %v of CPU, in %.0f MB", keys, time.Since(began), loader.CPUTime(), float64(loader.PeakRSS())/megabyte)

	s.watcher = w.watch(func(r *kgo.Record) {
		if binary.BigEndian.Uint32(r.Value) <= passes {
			s.forgot.Add(1)
		}
	})
	b.Cleanup(func() {
		if n := s.forgot.Load(); n > 0 {
			b.Errorf("%d results came from state that had been lost", n)
		}
	})
	s.running = s.run(s.disk, args...)
	w.start("gen", "--keys", strconv.Itoa(keys), "--rate", "10000")
	return s
}

func (s *site) run(disk string, args ...string) *testrig.Process {
	return s.start("run", append(args, "--state-dir", disk)...)
}

func (s *site) stop(p *testrig.Process) {
	p.Terminate()
	s.finish(p)
}

func (s *site) awaitLog(p *testrig.Process, phrase string) time.Time {
	testrig.Eventually(s.b, patience, func() error {
		if !strings.Contains(p.Stderr(), phrase) {
			return fmt.Errorf("%q has not been logged", phrase)
		}
		return nil
	})
	return time.Now()
}

// restart is the median pause over kills that fall all through the checkpoint interval.
func (s *site) restart(args ...string) float64 {
	var pauses []float64
	for i := range 5 {
		time.Sleep(time.Duration(5+i) * time.Second)
		pause := s.pause(func() {
			s.running.Kill()
			s.running = s.run(s.disk, args...)
		})
		pauses = append(pauses, pause.Seconds())
	}
	s.b.Logf("restarts took %.2f s", pauses)
	return median(pauses)
}

// emptyDisk is timed from the assignment until the last partition gives output.
func (s *site) emptyDisk(args ...string) float64 {
	s.settle()
	s.stop(s.running)
	s.disk = s.b.TempDir()
	s.running = s.run(s.disk, args...)
	assigned := s.awaitLog(s.running, "assigned")
	return s.awaitOutput(assigned.Add(100 * time.Millisecond)).Sub(assigned).Seconds()
}

// awaitCheckpoints returns once Redis is as close to each changelog's end as a steady
// app keeps it. Uploads give way to a backlog, so a load at full speed leaves it behind.
func (s *site) awaitCheckpoints(redis *testrig.Redis) {
	const fifteenSeconds = 15 * 10_000 / partitions
	admin, began := testrig.Admin(s.b, s.brokers), time.Now()
	testrig.Eventually(s.b, patience, func() error {
		time.Sleep(time.Second)
		ends, err := admin.ListEndOffsets(s.b.Context(), s.id+"-blobs-changelog")
		for partition, end := range ends[s.id+"-blobs-changelog"] {
			manifest, _ := exec.Command("redis-cli", "-u", "redis://"+redis.Addr(), "get", fmt.Sprintf("weir:{%s:blobs:%d}", s.id, partition)).Output()
			var offset int64
			_, after, _ := strings.Cut(string(manifest), `"offset":`)
			_, _ = fmt.Sscanf(after, "%d", &offset)
			if end.Offset-offset > fifteenSeconds {
				err = fmt.Errorf("the checkpoint of partition %d is at %d of %d", partition, offset, end.Offset)
			}
		}
		return err
	})
	s.b.Logf("Redis was up to date after %v", time.Since(began).Round(time.Second))
}

// awaitPair returns once two instances each run half the tasks, and have had time to
// warm their standbys.
func (s *site) awaitPair() {
	admin := testrig.Admin(s.b, s.brokers)
	testrig.Eventually(s.b, patience, func() error {
		time.Sleep(200 * time.Millisecond)
		groups, _ := admin.DescribeGroups(s.b.Context(), s.id)
		halves := 0
		for _, m := range groups[s.id].Members {
			if assigned, ok := m.Assigned.AsConsumer(); ok && len(assigned.Topics) == 1 && len(assigned.Topics[0].Partitions) == partitions/2 {
				halves++
			}
		}
		if halves != 2 {
			return errors.New("the tasks are not shared")
		}
		return nil
	})
	time.Sleep(10 * time.Second)
}

// BenchmarkRecovery times how long output stops in each kind of recovery.
func BenchmarkRecovery(b *testing.B) {
	var tenth float64
	b.Run("tenth", func(b *testing.B) {
		tenth = newSite(b, *bigKeys/10).restart()
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(tenth, "restart-s")
	})
	b.Run("full", func(b *testing.B) {
		server := testrig.StartRedis(b)
		redis := []string{"--redis", "redis://" + server.Addr()}
		s := newSite(b, *bigKeys, redis...)
		report := func(value float64, unit string) {
			b.Logf("%s: %.2f", unit, value)
			b.ReportMetric(value, unit)
		}
		b.ReportMetric(0, "ns/op")
		s.awaitCheckpoints(server)
		restart := s.restart(redis...)
		report(restart, "restart-s")
		if tenth > 0 {
			report(restart/tenth, "restart-x-tenth")
		}

		s.awaitCheckpoints(server)
		fromRedis := s.emptyDisk(redis...)
		report(fromRedis, "from-redis-s")

		var second *testrig.Process
		disk := b.TempDir()
		join := func() {
			second = s.run(disk, append(redis, "--standbys", "1")...)
			s.awaitPair()
		}
		pause := s.pause(join)
		report(pause.Seconds(), "scale-out-s")
		pause = s.pause(func() { s.stop(second) })
		report(pause.Seconds(), "graceful-stop-s")
		join()
		pause = s.pause(func() {
			second.Kill()
			time.Sleep(2 * time.Second)
		})
		report(pause.Seconds(), "failover-s")

		fromChangelog := s.emptyDisk()
		report(fromChangelog, "from-changelog-s")
		report(fromChangelog/fromRedis, "redis-speedup")
	})
}

// BenchmarkFailover times how long output stops after kill -9 of one of two instances that
// have standbys.
func BenchmarkFailover(b *testing.B) {
	standbys := []string{"--standbys", "1"}
	s, disk := newSite(b, *bigKeys, standbys...), b.TempDir()
	var pauses []float64
	for range 5 {
		second := s.run(disk, standbys...)
		s.awaitPair()
		pause := s.pause(func() {
			second.Kill()
			time.Sleep(2 * time.Second)
		})
		pauses = append(pauses, pause.Seconds())
	}
	b.Logf("failovers took %.2f s", pauses)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(pauses), "failover-s")
}

// BenchmarkCheckpointCost takes turns, unpaced, with checkpoints to disk and Redis every
// 5 s and with none. Each key is written once.
func BenchmarkCheckpointCost(b *testing.B) {
	w, keys := newWorkload(b, "bigstate"), strconv.Itoa(*bigKeys)
	w.finish(w.start("gen", "--keys", keys, "--count", keys))
	redis := testrig.StartRedis(b)
	var with, without []float64
	for range 3 {
		_, _, took := w.afresh("--checkpoint-interval", "1h")
		without = append(without, float64(*bigKeys)/took.Seconds())
		_, _, took = w.afresh("--checkpoint-interval", "5s", "--redis", "redis://"+redis.Addr())
		with = append(with, float64(*bigKeys)/took.Seconds())
		redis.Restart()
	}
	b.Logf("records/s without: %.0f; with: %.0f", without, with)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(without), "records/s-without")
	b.ReportMetric(median(with), "records/s-with")
	b.ReportMetric(100*(1-median(with)/median(without)), "%-cost")
}
