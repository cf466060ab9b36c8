//go:build integration

package bench

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/integration/internal/nexmark"
	"github.com/weirstream/weir/internal/testing/testrig"
)

var (
	nexmarkDir    = flag.String("nexmark", "", "the folder of Nexmark's query files")
	nexmarkEvents = flag.Int("nexmark.events", 2_400_000, "how many events each query is given, of which half warm it up")
	nexmarkCommit = flag.Duration("nexmark.commit", time.Second, "how often both systems commit")
)

// BenchmarkNexmark runs each query on Weir and then on Flink SQL, and checks that their
// results agree. It has a broker of its own, so as to read that one's CPU time.
func BenchmarkNexmark(b *testing.B) {
	if *nexmarkDir == "" || *peersOut == "" {
		b.Skip("run it with `make bench-nexmark NEXMARK=DIR`")
	}
	if *nexmarkEvents < 10_000 {
		b.Fatal("the rounds need at least 10000 events")
	}
	cluster := testrig.StartCluster(b, testrig.ClusterOptions{FullJIT: true})
	b.Setenv(testrig.BrokersEnv, strings.Join(cluster.Addrs(), ","))
	var board scoreboard
	for _, query := range nexmark.Queries {
		board.race(b, query.Name, []string{weir, flink}, func(b *testing.B, f *figure) string {
			e := &entrant{workload: newTopics(b), system: f.System, disk: b.TempDir(), inputs: []string{"input"}, brokerPID: cluster.PID(0)}
			e.createTopics()
			e.launchQuery(query)
			e.feedEvents(f)
			return e.digestQuery(query)
		})
	}
	if len(board) == 0 && !b.Failed() {
		b.Fatal("nothing ran: pick queries as in QUERIES='q0|q4', but not q6, q10 or q13")
	}
	board.logRatios(b)
}

func (e *entrant) launchQuery(query nexmark.Query) {
	script, err := query.Script(os.DirFS(*nexmarkDir), nexmark.Job{ID: e.id, Brokers: strings.Join(e.brokers, ","), Flink: e.system == flink})
	e.check(err)
	file := filepath.Join(e.b.TempDir(), query.Name+".sql")
	e.check(os.WriteFile(file, []byte(script), 0o644))
	if e.system == flink {
		// A compiler's thread that ended would take its count of CPU time with it.
		options := []string{"-Xms1g", "-Xmx1g", "-XX:-UseDynamicNumberOfCompilerThreads", "-Djava.io.tmpdir=" + e.b.TempDir()}
		e.launchJVM("flink-sql", options, file, e.disk, fmt.Sprint(nexmarkCommit.Milliseconds()))
		return
	}
	commit := nexmarkCommit.String()
	// As in Flink, no partition is ever idle, so the waits between rounds make no event late.
	args := []string{"--state-dir", e.disk, "--commit-interval", commit, "--backlog-commit-interval", commit, "--idle-timeout", "0"}
	if *profile != "" {
		args = append(args, "--cpuprofile", *profile+"."+query.Name)
	}
	e.program, e.app = testrig.Build(e.b, "./cmd/weir"), file
	e.process = e.start("run", args...)
}

// feedEvents measures the later half of the rounds together, since compactions fall on
// them unevenly. What a JVM still spends on compiling is warm-up too, and is left out.
//
// The input never ends, so there is no final watermark. Instead the last few events come
// after a pause: they close every earlier window, and their own stay open in both systems.
func (e *entrant) feedEvents(f *figure) {
	const lastFew = 50 * partitions
	generator, producer := nexmark.NewGenerator(1), e.feeder(kgo.DefaultProduceTopic(e.id+"-input"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	round := *nexmarkEvents / (2 * rounds)
	unsent := 2 * rounds * round
	var (
		measured usage
		perCPU   []float64
	)
	for i := range 2 * rounds {
		used := e.feedRound(producer, round, func() *kgo.Record {
			if unsent == lastFew {
				generator.Pause(time.Minute)
			}
			unsent--
			return &kgo.Record{Value: generator.Next(), Partition: int32(unsent % partitions)}
		})
		perCPU = append(perCPU, float64(round)/(used.cpu-used.compiling).Seconds())
		if i >= rounds {
			measured = measured.plus(used)
		}
	}
	e.b.Logf("records a CPU-second, round by round: %.0f; the measured ones leave out %v of compiling", perCPU, measured.compiling.Round(time.Millisecond))
	events, cpu := float64(rounds*round), (measured.cpu - measured.compiling).Seconds()
	f.PerSecond, f.PerCPU, f.PeakRSS = new(events/measured.wall.Seconds()), new(events/cpu), new(float64(e.process.PeakRSS())/megabyte)
	f.CPU, f.BrokerCPU = new(cpu), new(measured.broker.Seconds())
}

func (e *entrant) digestQuery(query nexmark.Query) string {
	// Committed offsets do not show that a window has closed.
	if query.WallClock {
		time.Sleep(10 * time.Second)
	}
	if query.Windowed {
		time.Sleep(3*time.Second + 2**nexmarkCommit)
	}
	digest, err := query.Digest(testrig.ScanTopic(e.b, e.brokers, e.id+"-output"))
	e.check(err)
	if digest.Rows == 0 {
		e.b.Fatal("there are no results")
	}
	if e.system == weir { // which writes its profile as it stops
		e.process.Terminate()
		e.finish(e.process)
	}
	e.b.Log(digest)
	return digest.String()
}

// logRatios compares the systems on each query that both have finished.
func (s scoreboard) logRatios(b *testing.B) {
	var alone, withBroker []float64
	for i := 1; i < len(s); i++ {
		weirs, flinks := s[i-1], s[i]
		if weirs.Workload != flinks.Workload {
			continue
		}
		ratio, ratioWithBroker := *flinks.CPU / *weirs.CPU, (*flinks.CPU+*flinks.BrokerCPU)/(*weirs.CPU+*weirs.BrokerCPU)
		alone, withBroker = append(alone, ratio), append(withBroker, ratioWithBroker)
		b.Logf("%s: Weir is %.2f times as fast, and %.2f with the broker's CPU", weirs.Workload, ratio, ratioWithBroker)
	}
	if len(alone) > 0 {
		b.Logf("the geometric mean of %d: %.2f, and %.2f with the broker's CPU", len(alone), geometricMean(alone), geometricMean(withBroker))
	}
}

func geometricMean(values []float64) float64 {
	product := 1.0
	for _, value := range values {
		product *= value
	}
	return math.Pow(product, 1/float64(len(values)))
}
