package bench

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/ingest"
	"github.com/weirstream/weir/internal/command/pace"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/manifest"
)

const (
	warmUp         = time.Second
	pollInterval   = 20 * time.Millisecond
	scrapeInterval = 500 * time.Millisecond
	// An app is keeping up if it is no further behind than this and a commit interval.
	slack = 100 * time.Millisecond
	// stallTimeout ends a cell in which nothing is being committed.
	stallTimeout = 3 * time.Minute
	megabyte     = 1e6
)

func (t *trial) measure(ctx context.Context) (r Result, err error) {
	if t.graph, err = t.Build(); err != nil {
		return r, err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	// The instances outlive this function, and its helpers do not.
	helping, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	writer, err := ingest.Open(helping, &t.settings, t.graph)
	if err != nil {
		return r, err
	}
	defer writer.Close()
	if err := t.startAll(ctx); err != nil {
		return r, err
	}
	if _, err := manifest.Locate(ctx, t.client, t.graph, nil); err != nil {
		return r, err
	}
	loading, endLoad := context.WithCancel(helping)
	defer endLoad()
	loaded := make(chan struct{})
	helpers.Go(func() { fail(t.observer.follow(helping, &t.settings, t.settings.Topic(t.Output))) })
	helpers.Go(func() {
		defer close(loaded)
		if err := t.load(loading, writer); err != nil {
			fail(err)
		}
	})

	if err = t.steady(helping, writer, &r); err == nil {
		defer time.AfterFunc(t.Steady/2, endLoad).Stop()
		r.Recovery, err = t.recover(ctx, helping, writer, loaded)
	}
	return r, cmp.Or(context.Cause(helping), err)
}

// startAll returns once the tasks are shared out and open.
func (t *trial) startAll(ctx context.Context) error {
	for range t.count {
		if err := t.newInstance(t.settings.AppID).start(ctx); err != nil {
			return err
		}
	}
	return t.await(ctx, func() bool {
		described, _ := group.Describe(ctx, t.client, t.settings.AppID)
		active := 0
		for _, m := range described.Members {
			if len(m.Assignment.Warming) == 0 {
				active += len(m.Assignment.Active)
			}
		}
		all, _ := t.scrape(ctx)
		return len(described.Members) == t.count && all["weir_ready"] == float64(t.count) && active > 0 && active == t.tasksOf(described)
	})
}

func (t *trial) tasksOf(described group.Description) (tasks int) {
	for _, stage := range described.Members[0].Report.Stages {
		tasks += int(stage.Partitions)
	}
	return tasks
}

func (t *trial) await(ctx context.Context, met func() bool) error {
	for deadline := time.Now().Add(stallTimeout); !met(); {
		for _, i := range t.instances {
			if err := i.checkRunning(); err != nil {
				return err
			}
		}
		if time.Now().After(deadline) {
			return errors.New("the app has made no progress for " + stallTimeout.String())
		}
		if err := host.Real.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return nil
}

func (t *trial) load(ctx context.Context, writer *ingest.Writer) error {
	next := t.Generator.New(feed.Options{Keys: t.Generator.Keys, Skew: t.skew, Seed: 1})
	for pacer := pace.NewPacer(t.rate, 1, t.settings.Log()); ctx.Err() == nil; {
		due := pacer.Wait(ctx)
		if err := writer.WriteAt(next(due), due); err != nil {
			return err
		}
	}
	return writer.Flush()
}

func (t *trial) scrape(ctx context.Context) (all metrics, err error) {
	all = metrics{}
	for _, i := range t.instances {
		err = errors.Join(err, i.scrape(ctx, all))
	}
	return all, err
}

func (t *trial) steady(ctx context.Context, writer *ingest.Writer, r *Result) error {
	if err := host.Real.Sleep(ctx, warmUp); err != nil {
		return err
	}
	first, err := t.scrape(ctx)
	began, sent, last := time.Now(), writer.Written(), first
	t.observer.beginSteady()
	for err == nil && time.Since(began) < t.Steady {
		if err = host.Real.Sleep(ctx, scrapeInterval); err == nil {
			last, err = t.scrape(ctx)
		}
		r.Resources.PeakRSS = max(r.Resources.PeakRSS, math.Round(last["process_resident_memory_bytes"]/megabyte))
	}
	seconds, disk := time.Since(began).Seconds(), int64(0)
	perSecond := func(name string) float64 { return (last[name] - first[name]) / seconds }
	for _, i := range t.instances {
		disk, err = disk+i.diskBytes(), cmp.Or(i.checkRunning(), err)
	}
	r.Latency = t.observer.endSteady()
	r.Throughput = Throughput{math.Round(float64(writer.Written()-sent) / seconds), math.Round(perSecond("weir_records_processed_total"))}
	r.Resources.Cores, r.Resources.Disk = hundredths(perSecond("process_cpu_seconds_total")), hundredths(float64(disk)/megabyte)
	r.Resources.KafkaBytes, r.Resources.RedisBytes = math.Round(perSecond("weir_kafka_write_bytes_total")), math.Round(perSecond("weir_redis_bytes_total"))
	return err
}

// recover kills an instance and starts it again, and returns once the load has ended and
// the backlog has gone.
func (t *trial) recover(life, ctx context.Context, writer *ingest.Writer, loaded <-chan struct{}) (r Recovery, err error) {
	victim, killed := t.instances[0], time.Now()
	victim.signal(syscall.SIGKILL)
	t.observer.noteKill(killed)
	if t.loseDisk {
		err = os.RemoveAll(victim.stateDir())
	}
	if err = cmp.Or(err, victim.start(life)); err != nil {
		return r, err
	}
	type mark struct {
		at   time.Time
		sent int64
	}
	marks := []mark{{killed, writer.Written() + 1}}
	for committed, caughtUp := int64(-1), false; !caughtUp; {
		before := committed
		if err := t.await(ctx, func() bool {
			marks, committed = append(marks, mark{time.Now(), writer.Written()}), t.committed(ctx)
			for len(marks) > 1 && time.Since(marks[1].at) > t.commitInterval+slack {
				marks = marks[1:]
			}
			caughtUp = committed >= marks[0].sent
			return caughtUp || committed > before
		}); err != nil {
			return r, err
		}
	}
	r.Backlog = milliseconds(time.Since(killed))
	r.UnderLoad = time.Since(killed) < t.Steady/2
	<-loaded
	// Later stages may still be behind. A window longer than the cell gives no result at all.
	ended := time.Now()
	err = t.await(ctx, func() bool {
		r.Output = t.observer.outage()
		return r.Output != nil || time.Since(ended) > t.Steady
	})
	return r, err
}

// committed counts the input records that the group has committed.
func (t *trial) committed(ctx context.Context) (records int64) {
	snapshot, _ := group.Committed(ctx, t.client, t.graph) // none, until it answers
	for topic, positions := range snapshot {
		for _, p := range positions {
			if topic.IsInput() && len(topic.Writers) == 0 {
				records += p.Taken
			}
		}
	}
	return records
}
