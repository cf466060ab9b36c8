//go:build integration

package chaos

import (
	"flag"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

var (
	faultCount = flag.Int("faults", len(faults), "how many faults TestChaos makes; it begins with one of each kind")
	seed       = flag.Uint64("seed", 1, "picks the faults, their victims and their moments")
)

// A world is all that can be broken.
type world struct {
	t       *testing.T
	random  *rand.Rand
	cluster *testrig.Cluster
	// The cache has the checkpoints, and the sink what the relay commits.
	cache, sink *testrig.Redis
	fleets      []*fleet
	poster      *poster
}

// A fault mends what it broke before it returns, but waits for no recovery.
type fault struct {
	name   string
	weight int
	do     func(*world)
}

var faults = []fault{
	{"kill -9", 10, func(w *world) { w.kill(func(*member) {}) }},
	{"deleted state", 5, func(w *world) { w.kill((*member).wipe) }},
	{"corrupted state", 5, func(w *world) { w.kill(func(m *member) { m.corrupt(w.random) }) }},
	{"SIGSTOP", 4, (*world).freeze},
	{"repeated pauses", 1, (*world).stutter},
	{"full disk", 3, (*world).fillDisk},
	{"cut connections", 3, func(w *world) { w.cluster.Proxy().CutFor(w.t, w.upTo(2*sessionTimeout)) }},
	{"killed broker", 1, (*world).killBroker},
	{"killed Redis", 2, func(w *world) { w.killRedis(w.cache) }},
	{"killed sink", 2, func(w *world) { w.killRedis(w.sink) }},
	{"flushed Redis", 2, (*world).flushRedis},
	{"open upstream transaction", 3, (*world).holdTransaction},
	{"stalled fetches", 3, (*world).stallFetches},
	{"added partitions", 1, (*world).addPartitions},
	{"another producer's rule", 1, (*world).changeRule},
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.random.Int64N(int64(d))) }

// victims returns the members in one place of every fleet, as if they shared a machine.
func (w *world) victims() (members []*member) {
	place := w.random.IntN(3)
	for _, f := range w.fleets {
		members = append(members, f.members[place])
	}
	return members
}

func (w *world) kill(then func(*member)) {
	for _, m := range w.victims() {
		m.process.Kill()
		then(m)
		m.start()
	}
}

func (w *world) freeze() {
	victims := w.victims()
	for _, m := range victims {
		m.process.Freeze()
		defer m.process.Thaw()
	}
	time.Sleep(sessionTimeout + time.Second + w.upTo(time.Second))
}

// fillDisk expects an instance either to have nothing to write, or to stop and say why.
func (w *world) fillDisk() {
	victims, frees := w.victims(), []func(){}
	for _, m := range victims {
		frees = append(frees, m.fill())
	}
	time.Sleep(2 * time.Second)
	for i, m := range victims {
		if !m.process.Running() && !strings.Contains(m.process.Stderr(), "no space left") {
			w.t.Fatalf("an instance with a full disk did not say so:\n%s", m.process.Stderr())
		}
		m.process.Kill()
		frees[i]()
		m.start()
	}
}

func (w *world) killBroker() {
	broker := w.random.IntN(3)
	w.cluster.Kill(broker)
	time.Sleep(w.upTo(5 * time.Second))
	w.cluster.Restart(w.t, broker)
}

func (w *world) killRedis(redis *testrig.Redis) {
	redis.Kill()
	time.Sleep(w.upTo(time.Second))
	redis.Restart()
}

func (w *world) flushRedis() { redisCommand(w.t, w.cache, "flushall") }

func redisCommand(t *testing.T, redis *testrig.Redis, args ...string) string {
	answer, err := exec.Command("redis-cli", append([]string{"-e", "-u", "redis://" + redis.Addr()}, args...)...).Output()
	if err != nil {
		t.Fatalf("redis-cli %v: %v %s", args, err, answer)
	}
	return string(answer)
}

// pick returns the nth fault of a run, which begins with one of each kind.
func (w *world) pick(kinds []fault, n int) fault {
	if n < len(kinds) {
		return kinds[n]
	}
	var lots []fault
	for _, kind := range kinds {
		for range kind.weight {
			lots = append(lots, kind)
		}
	}
	return lots[w.random.IntN(len(lots))]
}

func newWorld(t *testing.T) *world {
	return &world{
		t: t, random: rand.New(rand.NewPCG(*seed, 0)), cache: testrig.StartRedis(t),
		cluster: testrig.StartCluster(t, testrig.ClusterOptions{Brokers: 3, Proxied: true}),
	}
}

func (w *world) deploy(app string, args ...string) *fleet {
	f := newFleet(w.t, w.cluster.DirectAddrs(), w.cluster.Addrs(), app, append(args, "--redis", "redis://"+w.cache.Addr())...)
	for range 3 {
		f.add(smallDisk(w.t))
	}
	w.fleets = append(w.fleets, f)
	return f
}

// suffer makes the faults, and then stops each fleet's load and drains it.
func (w *world) suffer(kinds []fault, count int, stops ...func()) {
	made := map[string]int{}
	for n := range count {
		// A fault that comes before the apps have recovered from the last is of value,
		// but a run of nothing else would commit nothing.
		if n == 0 || w.random.IntN(2) == 0 {
			for _, f := range w.fleets {
				f.awaitProgress()
			}
		}
		time.Sleep(w.upTo(time.Second))
		for _, f := range w.fleets {
			f.expectRunning()
		}
		fault := w.pick(kinds, n)
		w.t.Logf("%s fault %d: %s", time.Now().Format(time.TimeOnly), n+1, fault.name)
		fault.do(w)
		made[fault.name]++
	}
	w.t.Logf("%d faults: %v", count, made)

	for i, f := range w.fleets {
		stops[i]()
		f.awaitProgress()
		f.drain()
		f.checkEvictions()
	}
}

func TestChaos(t *testing.T) {
	w := newWorld(t)
	w.sink = testrig.StartRedis(t, "--appendonly", "yes", "--appendfsync", "always")
	wordCount, topK := w.deploy("wordcount", "--standbys", "1"), w.deploy("topk", topKArgs...)
	relay := w.deploy("relay", "--set", "sink=redis://"+w.sink.Addr())
	w.poster = &poster{fleet: topK, random: rand.New(rand.NewPCG(1, 2)), time: 1_700_000_000_000}
	w.suffer(faults, *faultCount, wordCount.load(line), w.poster.load(), relay.load(parcel))
	wordCount.checkWordCount()
	topK.checkTopK()
	relay.checkRelay(w.sink)
}
