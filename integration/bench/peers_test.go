//go:build integration

package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/integration/internal/bigstate"
	"github.com/weirstream/weir/internal/testing/testrig"
)

var peersOut = flag.String("peers", "", "where BenchmarkPeers or BenchmarkNexmark writes its figures; their make targets build the peers and set it")

const (
	weir    = "weir"
	streams = "kafka-streams"
	flink   = "flink"
	storm   = "storm"
)

// A foreign-key join would pay for a warning at each result whose timestamp goes back.
const quietTables = "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.streams.kstream.internals.KTableSource=error"

// A figure is one system on one workload. What was not measured is null.
type figure struct {
	Workload  string   `json:"workload"`
	System    string   `json:"system"`
	PerSecond *float64 `json:"records_per_s"`
	PerCPU    *float64 `json:"records_per_cpu_s"`
	PeakRSS   *float64 `json:"peak_rss_mb"`
	P99       *float64 `json:"p99_ms"`
	Restart   *float64 `json:"restart_ms"`
	// This is tablejoin's median of the last rounds, as PerCPU is for the other workloads.
	PerCPUWarm *float64 `json:"records_per_cpu_s_warm,omitempty"`
	// These two are Kafka Streams' with commit.interval.ms=10, and with transactional stores.
	P99Tuned     *float64 `json:"p99_ms_at_10ms,omitempty"`
	RestartTuned *float64 `json:"restart_ms_transactional,omitempty"`
	// These two are Nexmark's: the CPU-seconds of the measured rounds, in the system and in the broker.
	CPU       *float64 `json:"cpu_s,omitempty"`
	BrokerCPU *float64 `json:"broker_cpu_s,omitempty"`
}

// A contest is a workload, and how much of it each system is given.
type contest struct {
	cli.App
	systems []string
	// The warm rounds are not measured.
	round, warmRounds, keys int
	weirArgs                []string
}

func contests() []contest {
	all := []string{weir, streams, flink}
	return []contest{
		{wordcount.App(), append(all, storm), 1_000_000, 2, 50_000, nil},
		// With a grace of one round, no system's rule makes a record late.
		{topk.App(), all, 300_000, 2, 50_000, []string{"--set", "grace=30s", "--idle-timeout", "0"}},
		{bargainindex.App(), all, 3_000_000, 3, 1000, nil},
		{bigstate.App(), all[:2], 1_000_000, 5, *bigKeys, nil},
	}
}

// An entrant is one system on one workload, with topics of its own.
type entrant struct {
	*workload
	contest
	system, disk string
	inputs       []string
	// properties are Kafka Streams'.
	properties []string
	process    *testrig.Process
	brokerPID  int
}

func (c contest) enter(b *testing.B, system string, properties ...string) *entrant {
	e := &entrant{workload: newWorkload(b, c.Name), contest: c, system: system, disk: b.TempDir(), inputs: []string{"input"}, properties: properties}
	e.createTopics()
	return e
}

func (e *entrant) createTopics() {
	for _, name := range append([]string{"output"}, e.inputs...) {
		testrig.CreateTopic(e.b, e.brokers, e.id+"-"+name, partitions)
	}
}

// launch commits at that interval or, if it is zero, at the system's default.
func (e *entrant) launch(commit time.Duration) {
	if e.system == weir {
		args := append([]string{"--state-dir", e.disk}, e.weirArgs...)
		if commit > 0 {
			args = append(args, "--commit-interval", commit.String())
		}
		e.process = e.start("run", args...)
		return
	}
	heap, properties := "-Xmx512m", e.properties
	if e.Name == "bigstate" { // about as much as Weir's process takes in all
		heap, properties = "-Xmx192m", append(slices.Clip(properties), "rocksdb.config.setter=weir.peers.BoundedRocks", "statestore.cache.max.bytes=16777216")
	}
	if e.Name == "topk" && e.system == flink { // or it spends a third of its time on collections
		heap = "-Xmx1g"
	}
	if commit > 0 {
		properties = append(slices.Clip(properties), fmt.Sprint("commit.interval.ms=", commit.Milliseconds()))
	}
	e.launchJVM(e.system, []string{heap, quietTables}, append([]string{e.Name, strings.Join(e.brokers, ","), e.id, e.disk}, properties...)...)
}

// launchJVM runs a module of bench/.
func (e *entrant) launchJVM(module string, options []string, args ...string) {
	target := filepath.Join("..", "..", "bench", module, "target")
	e.process = testrig.Start(e.b, "java", slices.Concat(options, []string{
		"-XX:+UseParallelGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", target + "/classes:" + target + "/dependency/*", "weir.peers.Main",
	}, args)...)
}

// BenchmarkPeers runs each system in turn on the same input, and checks that their
// results agree. All are exactly-once but Storm, which cannot be.
func BenchmarkPeers(b *testing.B) {
	if *peersOut == "" {
		b.Skip("run it with `make bench-peers`")
	}
	var board scoreboard
	for _, c := range contests() {
		board.race(b, c.Name, c.systems, c.measure)
	}
	board.race(b, "tablejoin", []string{weir, streams}, func(b *testing.B, f *figure) string {
		measureTableJoin(b, f)
		return "" // it checks them against a recomputation
	})
	b.Run("wordcount/floor", func(b *testing.B) { board.add(b, contests()[0].floor(b)) })
}

// A scoreboard has the figures so far.
type scoreboard []*figure

// race measures each system on a workload. One whose digest of results is not Weir's fails.
func (s *scoreboard) race(b *testing.B, workload string, systems []string, measure func(*testing.B, *figure) (digest string)) {
	digests := map[string]string{}
	for _, system := range systems {
		b.Run(workload+"/"+system, func(b *testing.B) {
			f := &figure{Workload: workload, System: system}
			digests[system] = measure(b, f)
			if weirs, ran := digests[weir]; ran && digests[system] != weirs {
				b.Fatalf("its results are %s, and Weir's %s", digests[system], weirs)
			}
			s.add(b, f)
		})
	}
}

// add saves all the figures, so that a run that is cut short leaves some.
func (s *scoreboard) add(b *testing.B, f *figure) {
	*s = append(*s, f)
	last, _ := json.Marshal(f)
	b.Log(string(last))
	text, err := json.MarshalIndent(s, "", "  ")
	if err == nil {
		err = os.WriteFile(*peersOut, text, 0o644)
	}
	if err != nil {
		b.Fatal(err)
	}
}

func (c contest) measure(b *testing.B, f *figure) (digest string) {
	e := c.enter(b, f.System)
	e.launch(time.Second)
	e.throughput(f)
	digest = e.digest()
	if c.Name == "bigstate" {
		f.Restart = e.restart()
	}
	e.process.Kill()
	switch {
	case c.Name == "wordcount" && (f.System == weir || f.System == streams):
		f.P99 = c.enter(b, f.System).latency(0)
		if f.System == streams {
			f.P99Tuned = c.enter(b, f.System).latency(10 * time.Millisecond)
		}
	case c.Name == "bigstate" && f.System == streams:
		tuned := c.enter(b, f.System, "enable.transactional.statestores=true")
		tuned.launch(time.Second)
		tuned.feed(c.warmRounds, func(usage) {})
		f.RestartTuned = tuned.restart()
	}
	return digest
}

func (c contest) floor(b *testing.B) *figure {
	w, lines := newWorkload(b, c.Name), c.round*(c.warmRounds+rounds)
	w.finish(w.start("gen", "--count", strconv.Itoa(lines)))
	var perSecond, perCPU []float64
	var peak int64
	for program := testrig.Build(b, "./apps/internal/floor"); len(perCPU) < rounds; {
		began := time.Now()
		p := w.finish(testrig.Start(b, program, strings.Join(w.brokers, ","), w.id+"-input", strconv.Itoa(lines)))
		perSecond, perCPU, peak = append(perSecond, float64(lines)/time.Since(began).Seconds()), append(perCPU, float64(lines)/p.CPUTime().Seconds()), max(peak, p.PeakRSS())
	}
	return &figure{Workload: c.Name, System: "floor", PerSecond: new(median(perSecond)), PerCPU: new(median(perCPU)), PeakRSS: new(float64(peak) / megabyte)}
}
