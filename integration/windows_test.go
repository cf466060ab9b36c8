//go:build integration

package integration

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/testrig"
)

const windowPatience = 5 * time.Minute

// A windowApp is one app ID of the program in testdata/windowcount.
type windowApp struct {
	t       testing.TB
	brokers []string
	admin   *kadm.Client
	id      string
	args    []string
}

func newWindowApp(t testing.TB, partitions int32, args ...string) *windowApp {
	a := &windowApp{t: t, brokers: testrig.Kafka(t), id: testrig.AppID(t), args: args}
	a.admin = testrig.Admin(t, a.brokers)
	testrig.CreateTopic(t, a.brokers, a.id+"-input", partitions)
	return a
}

func (a *windowApp) start(stateDir string, args ...string) *testrig.Process {
	common := []string{"-app-id", a.id, "-brokers", strings.Join(a.brokers, ","), "-state-dir", stateDir}
	return testrig.Start(a.t, testrig.Build(a.t, "./integration/testdata/windowcount"), slices.Concat(common, a.args, args)...)
}

func (a *windowApp) finish(instances ...*testrig.Process) {
	a.t.Helper()
	for _, p := range instances {
		if code := p.Wait(windowPatience); code != 0 {
			a.t.Fatalf("an instance exited with %d", code)
		}
	}
}

// awaitInput waits until so many input records are committed, and returns how many are.
func (a *windowApp) awaitInput(records int64) (committed int64) {
	a.t.Helper()
	testrig.Eventually(a.t, windowPatience, func() error {
		offsets, err := a.admin.FetchOffsets(a.t.Context(), a.id)
		committed = 0
		for _, offset := range offsets[a.id+"-input"] {
			committed += max(offset.At, 0)
		}
		if err == nil && committed < records {
			err = fmt.Errorf("%d input records are committed, want %d", committed, records)
		}
		return err
	})
	return committed
}

// A windowBacklog is out of order within each partition, and its partitions cover
// time at different speeds. It has the answer, worked out without the engine.
type windowBacklog struct {
	partitions [][]kgo.Record
	rows, late []string
}

func newWindowBacklog(partitions, each int, size, advance, grace int64) (b windowBacklog) {
	random, counts := rand.New(rand.NewPCG(3, 3)), map[string]int{}
	for partition := range partitions {
		var (
			records   []kgo.Record
			watermark int64
		)
		for offset := range each {
			at := 1_700_000_000_000 + int64(offset*(partition+1)*5) - random.Int64N(grace)
			if random.IntN(20) == 0 {
				at -= random.Int64N(2 * size)
			}
			word, late := fmt.Sprint("w", int(random.ExpFloat64()*5)), true
			records = append(records, kgo.Record{Value: []byte(word), Timestamp: time.UnixMilli(at)})
			watermark = max(watermark, at)
			for start := at - at%advance; start+size > at && start+size+grace > watermark; start -= advance {
				counts[fmt.Sprint(word, " ", start, " ", start+size)]++
				late = false
			}
			if late {
				b.late = append(b.late, fmt.Sprint(partition, " ", offset, " ", word))
			}
		}
		b.partitions = append(b.partitions, records)
	}
	for window, n := range counts {
		b.rows = append(b.rows, fmt.Sprint(window, " ", n))
	}
	return b
}

func (b windowBacklog) load(a *windowApp) {
	for partition, records := range b.partitions {
		var copies []*kgo.Record
		for _, r := range records {
			copies = append(copies, &r)
		}
		testrig.ProduceTo(a.t, a.brokers, a.id+"-input", int32(partition), copies...)
	}
}

// check returns how many processes wrote rows.
func (b windowBacklog) check(a *windowApp) int {
	var rows, late []string
	writers := map[string]bool{}
	for _, r := range testrig.ReadTopic(a.t, a.brokers, a.id+"-output") {
		rows, writers[string(r.Key)] = append(rows, string(r.Value)), true
	}
	for _, r := range testrig.ReadTopic(a.t, a.brokers, a.id+"-late") {
		headers := map[string]string{}
		for _, h := range r.Headers {
			headers[h.Key] = string(h.Value)
		}
		late = append(late, fmt.Sprint(headers["weir-partition"], " ", headers["weir-offset"], " ", string(r.Value)))
	}
	compare := func(what string, got, want []string) {
		got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		if i < max(len(got), len(want)) {
			a.t.Errorf("there are %d %s, want %d; they part at %q, want %q", len(got), what, len(want), got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
	compare("rows", rows, b.rows)
	compare("late records", late, b.late)
	return len(writers)
}

func TestWindowedCountIsTheSameInEveryRun(t *testing.T) {
	const partitions, each = 6, 4000
	backlog := newWindowBacklog(partitions, each, 3000, 1000, 200)
	if len(backlog.late) == 0 {
		t.Fatal("the backlog has no late records")
	}
	load := func(t *testing.T) *windowApp {
		a := newWindowApp(t, partitions, "-size", "3s", "-advance", "1s", "-grace", "200ms", "-drain")
		backlog.load(a)
		return a
	}
	// Slow enough that instances share the work, and that kills come in the middle of it.
	paced := []string{"-max-rate", "600"}

	t.Run("one instance", func(t *testing.T) {
		a := load(t)
		a.finish(a.start(t.TempDir()))
		backlog.check(a)
	})
	t.Run("three instances", func(t *testing.T) {
		a := load(t)
		a.finish(a.start(t.TempDir(), paced...), a.start(t.TempDir(), paced...), a.start(t.TempDir(), paced...))
		if writers := backlog.check(a); writers < 2 {
			t.Errorf("%d of the instances wrote rows, so the work was not shared", writers)
		}
	})
	t.Run("three instances with kills", func(t *testing.T) {
		a := load(t)
		var (
			dirs      []string
			instances []*testrig.Process
		)
		for i := range 3 {
			dirs = append(dirs, t.TempDir())
			instances = append(instances, a.start(dirs[i], paced...))
		}
		for kill := range 4 {
			committed := a.awaitInput(int64(kill+1) * partitions * each / 8)
			victim := kill % len(instances)
			instances[victim].Kill()
			if committed == partitions*each {
				t.Fatalf("the input had ended before kill %d", kill+1)
			}
			if kill == 1 {
				dirs[victim] = t.TempDir() // its disk is lost too
			}
			instances[victim] = a.start(dirs[victim], paced...)
		}
		a.finish(instances...)
		backlog.check(a)
	})
}
