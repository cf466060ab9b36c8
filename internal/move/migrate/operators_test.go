package migrate_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
	"github.com/weirstream/weir/windows"
)

func TestKeysGoHomeWithTheirDeadlines(t *testing.T) {
	for _, behind := range []bool{false, true} {
		version := func(totals store, spell func(string) string) app {
			if behind {
				return regrouping(totals, 1, spell)
			}
			return summing(totals, 1)
		}
		small := kstore.Define("totals", codec.String, codec.Int64, kstore.TTL(time.Hour))
		capital := kstore.Define("sums", codec.String, codec.Int64, kstore.TTL(time.Hour), kstore.MigrateKeys(small, upper))
		d := started(t, version(small, strings.ToLower))
		d.Advance(10 * time.Minute)
		send(d, map[string]int64{"k1": 1}) // its deadline is now later than its timer
		d.Advance(20 * time.Minute)
		d.Upgrade(version(capital, strings.ToUpper))
		send(d, map[string]int64{"K2": 1, "K3": 1, "K4": 1, "K5": 1})
		d.Advance(35 * time.Minute)
		wantContents(t, d, capital, map[string]int64{"K1": 2, "K2": 2, "K3": 2, "K4": 2, "K5": 2})
		d.Advance(time.Hour)
		if n := d.StoredEntries(); n != 0 {
			t.Errorf("%d entries are left", n)
		}
	}
}

// reminding keeps each key's numbers in a list, and emits their sum an hour after the first.
func reminding[K any](keys codec.Codec[K], parse func(string) K, lists *kstore.ListDefinition[K, int64]) app {
	timers := processor.NewTimerSet("reminders", keys, processor.WallClock)
	return func(t *processor.Topology) {
		keyed := processor.KeyBy(in.Read(t), func(key string, _ int64) K { return parse(key) }).Repartition("hop", keys, codec.Int64)
		processor.Process(keyed, "remind", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[K, int64], error) {
			all := lists.Open(c)
			due := timers.Open(c, func(key K, _ int64) error {
				var sum int64
				for _, n := range all.Of(key).All() {
					sum += n
				}
				all.Of(key).Clear()
				emit(number{Key: fmt.Sprint(key), Value: sum})
				return nil
			})
			return func(r processor.Record[K, int64]) error {
				if all.Of(r.Key).Len() == 0 {
					due.Set(r.Key, c.Now()+time.Hour.Milliseconds())
				}
				all.Of(r.Key).Append(r.Value)
				return nil
			}, nil
		}, lists, timers).To(out)
	}
}

func lastOf(records []number) map[string]int64 {
	last := map[string]int64{}
	for _, r := range records {
		last[r.Key] = r.Value
	}
	return last
}

func TestACollectionAndTimersFollowTheirRepartitionsCodec(t *testing.T) {
	id := func(key string) (int64, error) { return strconv.ParseInt(key[1:], 10, 64) }
	first := kstore.DefineList("lists", codec.String, codec.Int64)
	second := kstore.DefineList("lists", codec.Int64, codec.Int64, kstore.MigrateKeys(first, id))
	third := kstore.DefineList("amounts", codec.Int64, codec.Varint, kstore.MigrateValues(second, times(100)))
	d := started(t, reminding(codec.String, strings.ToLower, first))
	send(d, each(2, strings.ToLower))
	d.Upgrade(reminding(codec.Int64, func(key string) int64 { n, _ := id(key); return n }, third))
	send(d, each(4, strings.ToLower))
	if got := processortest.ListOf(d, third, 7); !slices.Equal(got, []int64{100, 200, 4}) {
		t.Errorf("the list is %v", got)
	}
	d.Advance(2 * time.Hour)
	want, got := each(304, func(key string) string { return key[1:] }), processortest.Read(d, out)
	if len(got) != keys || !maps.Equal(lastOf(got), want) || d.StoredEntries() != 0 {
		t.Errorf("got %v and %d entries, want %v", got, d.StoredEntries(), want)
	}
}

// noting counts each task's records under one key.
func noting(counts store, key string, local bool) app {
	return func(t *processor.Topology) {
		numbers := in.Read(t)
		if local {
			numbers = numbers.Local()
		}
		processor.Process(numbers, "note", func(c *processor.Context, _ processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
			own := counts.Open(c)
			return func(number) error {
				n, _ := own.Get(key)
				own.Put(key, n+1)
				return nil
			}, nil
		}, counts)
	}
}

func TestATasksOwnKeysStayWithIt(t *testing.T) {
	capital := kstore.Define("sums", codec.String, codec.Int64, kstore.MigrateKeys(euros, upper))
	d := started(t, noting(euros, "all", true))
	before := processortest.Contents(d, euros)
	d.Upgrade(noting(capital, "ALL", true))
	send(d, each(1, strings.ToLower))
	after := processortest.Contents(d, capital)
	if len(after) != 3 || !slices.EqualFunc(before, after, func(a, b number) bool { return b.Key == "ALL" && b.Value == 2*a.Value }) {
		t.Errorf("%v has become %v", before, after)
	}

	d = started(t, noting(euros, "all", false))
	wantRefusal(t, d.TryUpgrade(noting(capital, "ALL", false)), "nothing says which task")
}

func TestATableIsMigratedUnderWhatIsMadeOfIt(t *testing.T) {
	version := func(rows store, sums *kstore.Definition[string, int64]) app {
		return func(t *processor.Topology) {
			all := tables.GroupBy(in.Read(t).ToTable(rows), func(string, int64) string { return "all" })
			tables.Sum(all, sums, func(_ string, n int64) int64 { return n }).Changes().To(out)
		}
	}
	sums := kstore.Define("sums", codec.String, codec.Int64)
	d := started(t, version(euros, sums))
	wantRefusal(t, d.TryUpgrade(version(cents, sums)), `the table "sums" is made from`)
	wantRefusal(t, d.TryUpgrade(version(euros, kstore.Define("sums", codec.String, codec.Varint, kstore.MigrateValues(sums, times(2))))), `"sums-groups"`)

	rows := kstore.Define("rows", codec.String, codec.Varint, kstore.MigrateFrom(euros))
	grand := kstore.Define("grand", codec.String, codec.Varint, kstore.MigrateFrom(sums))
	d.Upgrade(version(rows, grand))
	send(d, map[string]int64{"k1": 5})
	wantContents(t, d, grand, map[string]int64{"all": keys + 4})
}

func TestATablesKeysAndRowsAreConverted(t *testing.T) {
	version := func(rows store) app {
		return func(t *processor.Topology) { in.Read(t).ToTable(rows).Changes().To(out) }
	}
	rows := kstore.Define("rows", codec.String, codec.Varint, kstore.MigrateKeys(cents, upper))
	d := started(t, version(euros))
	d.Upgrade(version(rows))
	want := each(100, strings.ToUpper)
	for _, key := range []string{"K1", "K2", "K3", "K4"} {
		processortest.Send(d, in, number{Key: key, NullValue: true})
		delete(want, key)
	}
	wantContents(t, d, rows, want)
}

func TestOpenWindowsGiveWhatTheNewVersionWouldHave(t *testing.T) {
	renamed := kstore.Define("sums", codec.String, codec.Varint, kstore.MigrateFrom(cents))
	relaid := kstore.Define("totals", codec.String, codec.Int64, kstore.Layout("hundredths"), kstore.MigrateValues(euros, times(100)))
	for _, w := range []windows.Windows{
		windows.Tumbling{Size: time.Second, Emit: windows.Final},
		windows.Hopping{Size: 8 * time.Second, Advance: time.Second, Emit: windows.Final},
		windows.Sliding{Size: time.Second, Emit: windows.Final},
		windows.Session{Gap: time.Second, Emit: windows.Final},
	} {
		version := func(totals store, factor int64) app {
			return func(t *processor.Topology) {
				results, _ := windows.Aggregate(processor.KeyBy(scaled(t, factor), func(key string, _ int64) string { return key }), totals, w, processor.Sum)
				processor.KeyBy(results, func(key windows.Key[string], _ int64) string { return fmt.Sprint(key) }).To(out)
			}
		}
		run := func(first, second app) map[string]int64 {
			d := processortest.New(t, first)
			for round := range int64(4) {
				if round == 3 {
					processortest.Read(d, out) // these are in the old unit
					d.Upgrade(second)
				}
				var batch []number
				for i := range 70 { // enough for a pile
					batch = append(batch, number{Key: strconv.Itoa(i), Value: int64(i) + round, Time: 10_000 + round*700})
				}
				d.Together(func() { processortest.Send(d, in, batch...) })
			}
			d.Drain()
			return lastOf(processortest.Read(d, out))
		}
		want := run(version(cents, 100), version(cents, 100))
		for _, totals := range []store{renamed, relaid} {
			if got := run(version(euros, 1), version(totals, 100)); len(want) == 0 || !maps.Equal(got, want) {
				t.Errorf("%T gives\n%v, want\n%v", w, got, want)
			}
		}
	}
}

func TestRecordsThatWaitAreRenamedWithTheirStore(t *testing.T) {
	version := func(waiting store) app {
		return func(t *processor.Topology) {
			sorted, _ := windows.Sort(processor.KeyBy(in.Read(t), func(key string, _ int64) string { return key }), waiting, time.Hour)
			sorted.To(out)
		}
	}
	d := started(t, version(euros))
	wantRefusal(t, d.TryUpgrade(version(kstore.Define("waiting", codec.String, codec.Int64))), `kstore.RenamedFrom("totals")`)
	d.Upgrade(version(kstore.Define("waiting", codec.String, codec.Int64, kstore.RenamedFrom("totals"))))
	d.Drain()
	if got := lastOf(processortest.Read(d, out)); !maps.Equal(got, each(1, strings.ToLower)) {
		t.Errorf("got %v", got)
	}
}
