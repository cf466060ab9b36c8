package migrate_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestAChainAppliesOnceFromAnyForm(t *testing.T) {
	mills := kstore.Define("totals", codec.String, codec.Varint, kstore.Layout("mills"), kstore.MigrateValues(cents, times(10)))
	sums := kstore.Define("sums", codec.String, codec.Int64, kstore.MigrateFrom(mills))
	versions := []app{summing(euros, 1), summing(cents, 100), summing(mills, 1000), summing(sums, 1000)}
	for _, path := range [][]int{{0, 3}, {1, 3}, {2, 3}, {0, 1, 1, 2, 2, 3, 3}, {3, 3}} {
		d := started(t, versions[path[0]])
		for _, version := range path[1:] {
			d.Upgrade(versions[version])
			send(d, each(1, strings.ToLower))
		}
		wantContents(t, d, sums, each(1000*int64(len(path)), strings.ToLower))
		d.Crash()
		wantContents(t, d, sums, each(1000*int64(len(path)), strings.ToLower))
	}
}

func TestTheVersionBeforeMustDeclareTheWayBack(t *testing.T) {
	d := started(t, summing(euros, 1))
	back := kstore.Define("totals", codec.String, codec.Int64,
		kstore.MigrateValues(kstore.Define("totals", codec.String, codec.Varint), func(n int64) (int64, error) { return n / 100, nil }))
	for range 2 {
		d.Upgrade(summing(cents, 100))
		wantContents(t, d, cents, each(100, strings.ToLower))
		wantRefusal(t, d.TryUpgrade(summing(euros, 1)), `"totals"`, "the way back")
		d.Upgrade(summing(back, 1))
		wantContents(t, d, back, each(1, strings.ToLower))
	}
	d.Upgrade(summing(euros, 1))
}

func TestARenamedStoreIsNotBegunAgain(t *testing.T) {
	silently := func(totals store) app {
		return func(t *processor.Topology) { processor.Aggregate(in.Read(t), totals, processor.Sum) }
	}
	sums := kstore.Define("sums", codec.String, codec.Int64, kstore.RenamedFrom("totals"))
	d := started(t, silently(euros))
	d.Upgrade(silently(sums))
	wantRefusal(t, d.TryUpgrade(silently(euros)), `"totals" has been renamed "sums"`)

	d.Upgrade(func(t *processor.Topology) { // the name is free again
		numbers := in.Read(t)
		processor.Aggregate(numbers, sums, processor.Sum)
		processor.Aggregate(numbers, euros, processor.Sum)
	})
	send(d, each(1, strings.ToLower))
	d.Upgrade(silently(sums))
	wantContents(t, d, sums, each(2, strings.ToLower))
}

func TestARefusalNamesTheMigration(t *testing.T) {
	d := started(t, summing(euros, 1))
	wantRefusal(t, d.TryUpgrade(summing(kstore.Define("totals", codec.String, codec.Varint), 1)), "kstore.MigrateValues")
	wantRefusal(t, d.TryUpgrade(summing(kstore.Define("sums", codec.String, codec.Int64), 1)), `kstore.RenamedFrom("totals")`)
	wantRefusal(t, d.TryUpgrade(summing(kstore.Define("sums", codec.String, codec.Varint, kstore.RenamedFrom("totals")), 1)), "nothing says which", "int64")
}

func folding[V any](totals *kstore.Definition[string, V]) app {
	return func(t *processor.Topology) {
		processor.Fold(in.Read(t), totals, func(total V, _ int64) (V, error) { return total, nil })
	}
}

func TestAFormThatReadsTheEarlierOneIsToldFromIt(t *testing.T) {
	type (
		one   struct{ A int }
		two   struct{ A, Migrations int }
		three struct{ A, Migrations, C int }
	)
	first := kstore.Define("totals", codec.String, codec.JSON[one]())
	second := kstore.Define("totals", codec.String, codec.JSON[two](), kstore.MigrateValues(first, func(one) (two, error) { return two{0, 1}, nil }))
	third := kstore.Define("totals", codec.String, codec.JSON[three](), kstore.MigrateValues(first, func(one) (three, error) { return three{0, 7, 0}, nil }))
	d := started(t, folding(first))
	d.Upgrade(folding(second))
	wantRefusal(t, d.TryUpgrade(folding(first)), "a later form")
	d.Upgrade(folding(third)) // it has only gained a field
	want := map[string]three{}
	for i := range keys {
		want[keyOf(i)] = three{0, 1, 0}
	}
	wantContents(t, d, third, want)

	d = started(t, folding(kstore.Define("totals", codec.String, codec.JSON[two]())))
	wantRefusal(t, d.TryUpgrade(folding(third)), "nothing says which")
}

func unnamed(c codec.Codec[int64]) codec.Codec[int64] { return codec.Func(c.Append, c.Decode) }

func TestCodecsWithNoNameGoByTheLayout(t *testing.T) {
	first := kstore.Define("totals", codec.String, unnamed(codec.Int64))
	for _, second := range []store{
		kstore.Define("totals", codec.String, unnamed(codec.Varint), kstore.Layout("2"), kstore.MigrateFrom(first)),
		kstore.Define("totals", codec.String, codec.Named("short", unnamed(codec.Varint)), kstore.MigrateFrom(first)),
	} {
		d := started(t, summing(first, 1))
		d.Upgrade(summing(second, 1))
		d.Upgrade(summing(second, 1))
		wantContents(t, d, second, each(1, strings.ToLower))
	}
}

func TestAFailureNamesItsKeyAndChangesNothing(t *testing.T) {
	at := func(fail func() error) kstore.Option {
		return kstore.MigrateKeys(euros, func(key string) (string, error) {
			if key == "k7" {
				return "k3", fail()
			}
			return key, nil
		})
	}
	d := started(t, summing(euros, 1))
	for phrase, option := range map[string]kstore.Option{
		`at the key "k7": no such account`:  at(func() error { return errors.New("no such account") }),
		`at the key "k7": panic: oh dear`:   at(func() error { panic("oh dear") }),
		`become one`:                        at(func() error { return nil }),
		`: panic: runtime error: integer d`: kstore.MigrateValues(euros, func(n int64) (int64, error) { return n / (n - 1), nil }),
	} {
		wantRefusal(t, d.TryUpgrade(summing(kstore.Define("sums", codec.String, codec.Int64, option), 1)), `the store "totals"`, `"k`, phrase)
	}
	d.Crash()
	send(d, each(1, strings.ToLower))
	wantContents(t, d, euros, each(2, strings.ToLower))
}

func TestMistakesAreRefusedWhenTheTopologyIsBuilt(t *testing.T) {
	with := func(option kstore.Option) store { return kstore.Define("totals", codec.String, codec.Int64, option) }
	other := kstore.Define("other", codec.String, codec.Int64)
	for phrase, define := range map[string]app{
		"gives it a float64":    summing(with(kstore.MigrateValues(other, func(int64) (float64, error) { return 0, nil })), 1),
		"gives it a int64":      summing(with(kstore.MigrateFrom(kstore.Define("other", codec.Int64, codec.Int64))), 1),
		"or a function":         summing(with(kstore.MigrateValues[string, int64, int64](other, nil)), 1),
		"a nil definition":      summing(with(kstore.MigrateFrom(store(nil))), 1),
		"kstore.Layout of its":  summing(with(kstore.MigrateValues(euros, times(2))), 1),
		"leave the migrations":  summing(with(kstore.MigrateFrom(cents)), 1),
		"what kind of store":    summing(with(kstore.MigrateFrom(kstore.DefineList("other", codec.String, codec.Int64))), 1),
		"renamed and not conve": func(t *processor.Topology) { windows.Sort(in.Read(t), cents, time.Second) },
		"keys of the windows": func(t *processor.Topology) {
			windows.Count(in.Read(t), with(kstore.MigrateKeys(other, upper)), windows.Tumbling{Size: time.Second})
		},
	} {
		_, err := plan.Build(define)
		wantRefusal(t, err, phrase)
	}
}
