package windows_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

type textTopic = processor.Topic[string, string]

var (
	views       = processor.NewTopic("views", codec.String, codec.String)
	defaultIdle = idleTimeout(config.Default("").IdleTimeout)
	idleAdvance = processortest.Settings(func(s *config.Settings) { s.IdleAdvance = true })
)

const day = 24 * time.Hour

func idleTimeout(d time.Duration) processortest.Option {
	return processortest.Settings(func(s *config.Settings) { s.IdleTimeout = d })
}

// A census counts the records of some topics in each second, both in an app and in a plain map.
type census struct {
	*processortest.Driver
	t         *testing.T
	sent, got map[int64]int64 // by the window's start
}

func newCensus(t *testing.T, topics []textTopic, with ...processortest.Option) *census {
	d := processortest.New(t, func(t *processor.Topology) {
		all := topics[0].Read(t)
		for _, topic := range topics[1:] {
			all = all.Merge(topic.Read(t))
		}
		counted(windows.Tumbling{Size: time.Second})(all).To(totals)
	}, with...)
	return &census{Driver: d, t: t, sent: map[int64]int64{}, got: map[int64]int64{}}
}

func (c *census) ago(d time.Duration) time.Time { return c.Now().Add(-d) }

func (c *census) send(topic textTopic, partition int, times ...time.Time) {
	var records []click
	for _, when := range times {
		records = append(records, at("k", when.UnixMilli())...)
		c.sent[when.Truncate(time.Second).UnixMilli()]++
	}
	processortest.SendTo(c.Driver, topic, partition, records...)
}

// live gives partition 0 of clicks a record of the moment in each second.
func (c *census) live(d time.Duration) {
	for range d / time.Second {
		c.Advance(time.Second)
		c.send(clicks, 0, c.Now())
	}
}

func series(from time.Time, step time.Duration, n int) (times []time.Time) {
	for i := range n {
		times = append(times, from.Add(time.Duration(i)*step))
	}
	return times
}

// expectClosed checks that the windows which end by a time have been emitted, and no others.
func (c *census) expectClosed(through time.Time) {
	c.t.Helper()
	for _, r := range processortest.Read(c.Driver, totals) {
		c.got[r.Key.Start] += r.Value
	}
	want := maps.Clone(c.sent)
	maps.DeleteFunc(want, func(start, _ int64) bool { return start+1000 > through.UnixMilli() })
	if late := lateValues(c.Driver); len(late) > 0 || !maps.Equal(c.got, want) {
		c.t.Fatalf("%d records are late and %d windows are closed, want 0 and %d", len(late), len(c.got), len(want))
	}
}

func (c *census) expectNoneLate() {
	c.t.Helper()
	c.Drain()
	c.expectClosed(c.Now().Add(day))
}

func TestAQuietTopicKeepsItsLag(t *testing.T) {
	for name, mode := range map[string]processortest.Option{"by default": defaultIdle, "with a timeout": idleAfterASecond} {
		for _, empty := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", empty: ", empty), func(t *testing.T) {
				c := newCensus(t, []textTopic{clicks, views.WithLag(time.Hour)}, mode)
				c.send(clicks, 0, c.ago(2*time.Hour), c.ago(time.Hour-5*time.Second), c.Now())
				if !empty {
					c.send(views, 0, c.Now())
				}
				c.live(12 * time.Second)
				c.expectClosed(c.ago(time.Hour))
				c.send(views, 0, series(c.ago(30*time.Minute), time.Second, 20)...)
				c.expectNoneLate()
			})
		}
	}
}

func TestTimeThatTheWholeAppWaitsMakesNothingLate(t *testing.T) {
	for _, wait := range []time.Duration{11 * time.Second, 2 * time.Hour} {
		t.Run(wait.String(), func(t *testing.T) {
			c := newCensus(t, []textTopic{clicks}, defaultIdle, processortest.Partitions(3))
			from := c.ago(day)
			for range 3 { // at first the partitions are empty, and one stays so
				c.Advance(wait)
				c.send(clicks, 0, series(from, time.Minute, 60)...)
				c.Advance(1500 * time.Millisecond)
				c.send(clicks, 1, series(from, time.Minute, 60)...)
				c.Advance(10 * time.Second)
				c.expectClosed(from.Add(59 * time.Minute))
				from = from.Add(time.Hour)
			}
			c.expectNoneLate()
		})
	}
}

func TestAPauseInABackfillMakesNothingLate(t *testing.T) {
	for _, pause := range []time.Duration{13 * time.Second, 4 * time.Minute} {
		for _, behind := range []time.Duration{7 * day, 3 * time.Minute} {
			for name, pass := range map[string]func(*census, time.Duration){
				"beside a live topic": (*census).live,
				"alone": func(c *census, d time.Duration) {
					c.Advance(d / 2)
					c.Advance(d / 2)
				},
				"with a restart": func(c *census, d time.Duration) {
					c.live(12 * time.Second)
					c.Restart()
					c.live(d)
				},
			} {
				t.Run(fmt.Sprint(pause, ", ", behind, " behind, ", name), func(t *testing.T) {
					// The second partition of each topic is empty, and must not pass the export.
					c := newCensus(t, []textTopic{clicks, views}, defaultIdle, processortest.Partitions(2))
					export := series(c.ago(behind), behind/70, 70)
					c.send(clicks, 0, c.Now())
					c.send(views, 0, export[:20]...)
					pass(c, pause)
					c.expectClosed(export[19])
					c.send(views, 1, export[20:]...)
					c.send(views, 0, export[20:]...)
					c.expectNoneLate()
				})
			}
		}
	}
}

func TestAQuietPartitionFollowsLiveData(t *testing.T) {
	c := newCensus(t, []textTopic{clicks}, defaultIdle, processortest.Partitions(3))
	began := c.Now()
	c.send(clicks, 0, began)
	c.send(clicks, 1, began) // and partition 2 is empty
	c.live(9 * time.Second)
	c.expectClosed(began)
	c.live(2 * time.Second)
	for range 32 { // past the five minutes
		c.expectClosed(c.Now())
		c.live(10 * time.Second)
	}
	c.Advance(time.Hour)
	c.live(11 * time.Second)
	c.expectClosed(c.Now())

	processortest.SendTo(c.Driver, clicks, 1, at("k", began.UnixMilli())...)
	expect(t, c.Driver, "once woken", nil, fmt.Sprint(began.UnixMilli()))
}

func TestAQuietPartitionGainsASecondEachSecond(t *testing.T) {
	c := newCensus(t, []textTopic{clicks}, defaultIdle, processortest.Partitions(2))
	from := c.ago(40 * time.Second)
	c.send(clicks, 1, from)
	c.send(clicks, 0, series(from, time.Second, 41)...)
	c.Advance(15 * time.Second)
	c.expectClosed(from.Add(15 * time.Second))
	c.Advance(time.Minute)
	c.expectClosed(from.Add(40 * time.Second))
}

func TestABackfillIsWaitedForFiveMinutes(t *testing.T) {
	c := newCensus(t, []textTopic{clicks, views}, defaultIdle)
	stopped := c.ago(day)
	c.send(views, 0, stopped)
	c.send(clicks, 0, c.Now())
	c.live(5*time.Minute - time.Second)
	c.expectClosed(stopped)
	c.live(time.Second)
	c.expectClosed(c.Now())
}

func TestIdleAdvanceNeedsNoTimeout(t *testing.T) {
	for _, partitions := range []int{1, 3} {
		c := newCensus(t, []textTopic{clicks, views.WithLag(20 * time.Second)}, defaultIdle, idleAdvance, processortest.Partitions(partitions))
		last := c.ago(day)
		c.send(clicks, 0, series(last.Add(-30*time.Second), time.Second, 31)...)
		c.send(views, 0, last)
		c.Advance(10 * time.Second)
		for passed := range 25 {
			c.expectClosed(last.Add(time.Duration(passed-20) * time.Second))
			c.Advance(time.Second)
		}
	}
}

func TestATopicMayHaveItsOwnIdleTimeout(t *testing.T) {
	for _, c := range []struct{ setting, own, waits time.Duration }{
		{config.AutoIdle, 2 * time.Second, 2 * time.Second},
		{0, 2 * time.Second, 2 * time.Second},
		{time.Second, 20 * time.Second, 20 * time.Second},
		{time.Second, config.AutoIdle, 5 * time.Minute},
		{time.Second, 0, 0},
	} {
		app := newCensus(t, []textTopic{clicks, views.WithIdleTimeout(c.own)}, idleTimeout(c.setting))
		stopped := app.ago(day)
		app.send(views, 0, stopped)
		app.send(clicks, 0, app.Now())
		if c.waits == 0 {
			app.live(6 * time.Minute)
			app.expectClosed(stopped)
			continue
		}
		app.live(c.waits - time.Second)
		app.expectClosed(stopped)
		app.live(time.Second)
		app.expectClosed(app.Now())
	}
}

func TestANegativeIdleTimeoutIsRefused(t *testing.T) {
	d := newCensus(t, []textTopic{clicks})
	err := d.TryUpgrade(func(t *processor.Topology) { clicks.WithIdleTimeout(-time.Second).Read(t) })
	if !strings.Contains(fmt.Sprint(err), `"clicks" has a negative idle timeout`) {
		t.Errorf("the error is %v", err)
	}
}
