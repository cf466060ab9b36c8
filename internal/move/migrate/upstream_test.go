package migrate_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type stream = processor.Stream[string, int64]

var capitals = kstore.Define("sums", codec.String, codec.Int64, kstore.MigrateKeys(euros, upper))

func respelt(numbers stream, spell func(string) string) stream {
	return processor.KeyBy(numbers, func(key string, _ int64) string { return spell(key) })
}

func TestCallsWithTheOldKeysMustFinish(t *testing.T) {
	down := false
	calling := func(totals store, spell func(string) string) app {
		return func(t *processor.Topology) {
			step := processor.AsyncStep[string, int64]{Name: "calls", Keys: codec.String, Values: codec.Int64}
			called := processor.Async(respelt(in.Read(t), spell), step, func(_ context.Context, _ string, n int64) (int64, error) {
				if down {
					return 0, processor.Retry(errors.New("it is down"))
				}
				return n, nil
			})
			processor.Aggregate(called, totals, processor.Sum).To(out)
		}
	}
	first, second := calling(euros, strings.ToLower), calling(capitals, strings.ToUpper)
	s := newSite(t, first)
	down = true
	s.send(1)
	i := s.Launch("a", first, config.UntilCancelled)
	s.Run(5 * time.Second)
	i.Stop()
	s.Check(s.Exit(i))
	down = false
	wantRefusal(t, s.RunApp(second, config.UntilEnd), `"calls"`, "--until-end")
	s.Check(s.RunApp(first, config.UntilEnd))
	s.finish(second, 1, strings.ToUpper)
}

func TestRecordsWithTheOldKeysMustLeaveAnEarlierRepartition(t *testing.T) {
	hopping := func(totals store, spell func(string) string) app {
		return func(t *processor.Topology) {
			spread := respelt(in.Read(t), spell).Route("spread", codec.String, codec.Int64).Shuffle()
			processor.Aggregate(spread, totals, processor.Sum).To(out)
		}
	}
	first, second := hopping(euros, strings.ToLower), hopping(capitals, strings.ToUpper)
	s := newSite(t, first)
	s.interrupt(first)
	wantRefusal(t, s.RunApp(second, config.UntilEnd), `"spread"`, "--until-end")
	s.Check(s.RunApp(first, config.UntilEnd))
	s.finish(second, 1, strings.ToUpper)
}

func TestRecordsThatWaitWithTheOldKeysMustBeDrained(t *testing.T) {
	sorting := func(totals store, above, below func(stream) stream) app {
		return func(t *processor.Topology) {
			sorted, _ := windows.Sort(above(in.Read(t)), kstore.Define("waiting", codec.String, codec.Int64), time.Hour)
			processor.Aggregate(below(sorted), totals, processor.Sum)
		}
	}
	same := func(s stream) stream { return s }
	small, large := func(s stream) stream { return respelt(s, strings.ToLower) }, func(s stream) stream { return respelt(s, strings.ToUpper) }

	d := started(t, sorting(euros, small, same))
	wantRefusal(t, d.TryUpgrade(sorting(capitals, large, same)), `"waiting"`, "--drain")
	d.Drain()
	d.Upgrade(sorting(capitals, large, same))
	wantContents(t, d, capitals, each(1, strings.ToUpper))

	d = started(t, sorting(euros, same, small)) // these get their keys after they have waited
	d.Upgrade(sorting(capitals, same, large))
	d.Drain()
	wantContents(t, d, capitals, each(1, strings.ToUpper))
}

func TestTimersThatCannotBeConvertedMustFire(t *testing.T) {
	type alarm struct{ Key string }
	alarms := processor.NewTimerSet("alarms", codec.JSON[alarm](), processor.WallClock)
	doubling := func(totals store) app {
		return func(t *processor.Topology) {
			processor.Process(in.Read(t), "double", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
				sums := totals.Open(c)
				timers := alarms.Open(c, func(a alarm, _ int64) error {
					sum, _ := sums.Get(a.Key)
					sums.Put(a.Key, 2*sum)
					return nil
				})
				return func(r number) error {
					sums.Put(r.Key, r.Value)
					timers.Set(alarm{r.Key}, c.Now()+time.Hour.Milliseconds())
					return nil
				}, nil
			}, totals, alarms)
		}
	}
	d := started(t, doubling(euros))
	wantRefusal(t, d.TryUpgrade(doubling(capitals)), `the timers "alarms"`)
	d.Advance(2 * time.Hour)
	d.Upgrade(doubling(capitals))
	wantContents(t, d, capitals, each(2, strings.ToUpper))
}
