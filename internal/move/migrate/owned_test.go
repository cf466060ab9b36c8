package migrate_test

import (
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// daily adds each record to its key's Monday, and a timer adds ten an hour later.
func daily[K any](days *kstore.Definition[K, int64], monday func(string) K, owner func(K) string, ownsTimers bool) app {
	timers := processor.NewTimerSet("bonuses", days.Keys(), processor.WallClock)
	listed := processor.Resource(timers)
	if ownsTimers {
		listed = processor.OwnedTimers(timers, codec.String, owner)
	}
	return func(t *processor.Topology) {
		processor.Process(in.Read(t), "daily", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			sums := days.Open(c)
			add := func(key K, n int64) error {
				sum, _ := sums.Get(key)
				sums.Put(key, sum+n)
				return nil
			}
			bonuses := timers.Open(c, func(key K, _ int64) error { return add(key, 10) })
			return func(r number) error {
				bonuses.Set(monday(r.Key), c.Now()+time.Hour.Milliseconds())
				return add(monday(r.Key), r.Value)
			}, nil
		}, processor.Owned(days, codec.String, owner), listed)
	}
}

func expectWithOwners[K comparable](t *testing.T, keys codec.Codec[K], monday func(string) K, owner func(K) string) {
	small := kstore.Define("days", keys, codec.Int64, kstore.TTL(3*time.Hour))
	large := kstore.Define("sums", keys, codec.Int64, kstore.TTL(3*time.Hour),
		kstore.MigrateKeys(small, func(key K) (K, error) { return monday(strings.ToUpper(owner(key))), nil }))
	d := started(t, daily(small, monday, owner, true))
	d.Advance(time.Minute)
	wantRefusal(t, d.TryUpgrade(daily(large, monday, owner, false)), `"bonuses"`, "processor.OwnedTimers")
	d.Upgrade(daily(large, monday, owner, true))
	send(d, each(1, strings.ToUpper))
	d.Advance(2 * time.Hour)
	want := map[K]int64{}
	for key := range each(0, strings.ToUpper) {
		want[monday(key)] = 22
	}
	wantContents(t, d, large, want)
	d.Advance(4 * time.Hour)
	wantContents(t, d, large, nil)
}

func TestNewKeysGoToTheirOwners(t *testing.T) {
	type day struct{ Owner, Name string }
	t.Run("of another type", func(t *testing.T) {
		expectWithOwners(t, codec.JSON[day](), func(key string) day { return day{key, "mon"} }, func(d day) string { return d.Owner })
	})
	t.Run("of the records' type", func(t *testing.T) {
		expectWithOwners(t, codec.String, func(key string) string { return "mon/" + key }, func(key string) string { return key[4:] })
	})
}

func TestTimersGoOnIfTheOwnersAreTheSame(t *testing.T) {
	alarms := processor.NewTimerSet("alarms", codec.JSON[string](), processor.WallClock)
	version := func(days store, prefix string) app {
		return func(t *processor.Topology) {
			processor.Process(in.Read(t), "daily", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
				sums := days.Open(c)
				timers := alarms.Open(c, func(key string, _ int64) error { sums.Delete(prefix + key); return nil })
				return func(r number) error {
					sums.Put(prefix+r.Key, r.Value)
					timers.Set(r.Key, c.Now()+time.Hour.Milliseconds())
					return nil
				}, nil
			}, processor.Owned(days, codec.String, func(key string) string { return key[len(prefix):] }), alarms)
		}
	}
	longer := kstore.Define("sums", codec.String, codec.Int64, kstore.MigrateKeys(euros, func(key string) (string, error) { return "eu/" + key, nil }))
	d := started(t, version(euros, "mon/"))
	wantRefusal(t, d.TryUpgrade(version(capitals, "MON/")), `the timers "alarms"`)
	d.Upgrade(version(longer, "eu/mon/"))
	d.Advance(2 * time.Hour)
	wantContents(t, d, longer, nil)
}
