//go:build integration

package bench

import (
	"encoding/binary"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/integration/internal/tablejoin"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const tableWorkloads = "./integration/tableworkloads"

var (
	joinChanges = flag.Int("changes", 2_000_000, "how many records the workload tablejoin has")
	profile     = flag.String("profile", "", "an absolute path for Weir's CPU profile, of tablejoin or of the last run of BenchmarkTables; BenchmarkNexmark adds .q0 and so on")
)

// BenchmarkTableJoin is Weir's side of the workload, which needs no peer to be built.
func BenchmarkTableJoin(b *testing.B) {
	f := &figure{System: weir}
	measureTableJoin(b, f)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(*f.PerCPU, "records/cpu-s")
	b.ReportMetric(*f.PerCPUWarm, "warm-records/cpu-s")
	b.ReportMetric(*f.PerSecond, "records/s")
	b.ReportMetric(*f.PeakRSS, "peak-MB")
}

// measureTableJoin times each round until its results are final, and checks them. The
// tables grow, so the figure is of all the rounds, and not only of the warm ones.
func measureTableJoin(b *testing.B, f *figure) {
	const warmRounds = 2
	e := enterTableJoin(b, f.System)
	shape, rows, producer := tablejoin.ShapeOf(*joinChanges), tablejoin.NewRows(), e.feeder()
	next, round := shape.Changes(), (*joinChanges-shape.Customers)/(warmRounds+rounds)
	var (
		records float64
		all     usage
		perCPU  []float64
	)
	e.inputs = []string{"customers"} // no offset of the orders is committed until there are some
	// The customers come first, by themselves. Kafka Streams' cache passes on nothing of a row
	// that comes and goes within a commit, though its join may have read that row.
	for _, size := range append([]int{shape.Customers}, slices.Repeat([]int{round}, warmRounds+rounds)...) {
		used := e.feedRound(producer, size, func() *kgo.Record {
			change := next()
			rows.Apply(change)
			return change.Record(e.id)
		})
		if e.inputs = tablejoin.Inputs; len(rows.Orders) > 0 {
			e.checkSums(rows.Sums())
		}
		records, all, perCPU = records+float64(size), all.plus(used), append(perCPU, float64(size)/used.cpu.Seconds())
		b.Logf("%.0f records a CPU-second, which leave %d orders and %d customers", perCPU[len(perCPU)-1], len(rows.Orders), len(rows.Customers))
	}
	f.PerSecond, f.PerCPU, f.PerCPUWarm = new(records/all.wall.Seconds()), new(records/all.cpu.Seconds()), new(median(perCPU[1+warmRounds:]))
	f.PeakRSS = new(float64(e.process.PeakRSS()) / megabyte)
	if f.System == weir { // which writes its profile as it stops
		e.process.Terminate()
		e.finish(e.process)
	}
}

// enterTableJoin returns once the system has started, so that no round pays for that.
func enterTableJoin(b *testing.B, system string) *entrant {
	e := &entrant{
		workload: newWorkloadOf(b, tableWorkloads, "tablejoin"), system: system, disk: b.TempDir(), inputs: tablejoin.Inputs,
		contest: contest{App: cli.App{Name: "tablejoin"}, weirArgs: profiling()},
		// The inputs then serve as their tables' changelogs.
		properties: []string{"topology.optimization=all"},
	}
	e.createTopics()
	e.launch(time.Second)
	admin := testrig.Admin(b, e.brokers)
	testrig.Eventually(b, 2*time.Minute, func() error {
		if !e.process.Running() {
			b.Fatal("it stopped as it started")
		}
		groups, err := admin.DescribeGroups(b.Context(), e.id)
		if state := groups[e.id].State; err == nil && state != "Stable" {
			err = fmt.Errorf("the group is %q", state)
		}
		return err
	})
	time.Sleep(3 * time.Second) // for its stores to open
	return e
}

func profiling() []string {
	if *profile == "" {
		return nil
	}
	return []string{"--cpuprofile", *profile}
}

func (e *entrant) checkSums(sums map[string]int64) {
	e.b.Helper()
	want, written := tablejoin.Results{}, testrig.ReadTopic(e.b, e.brokers, e.id+"-output")
	for _, r := range written {
		if r.Value != nil {
			r.Value = fmt.Append(nil, int64(binary.BigEndian.Uint64(r.Value)))
		}
		if e.system == streams { // which keeps a group that has become empty
			want[string(r.Key)] = "0"
		}
	}
	for region, sum := range sums {
		want[region] = fmt.Sprint(sum)
	}
	e.check(want.Check(written))
}
