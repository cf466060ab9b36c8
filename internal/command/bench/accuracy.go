package bench

import (
	"context"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/tail"
)

var seed = maphash.MakeSeed()

// A digest is an output topic's results, as hashes.
type digest struct {
	times map[hashed]int64
	last  map[uint64]uint64
}

type hashed struct{ key, value uint64 }

func newDigest() *digest { return &digest{map[hashed]int64{}, map[uint64]uint64{}} }

func (d *digest) add(key, value []byte) {
	h := hashed{maphash.Bytes(seed, key), maphash.Bytes(seed, value)}
	d.times[h]++
	d.last[h.key] = h.value
}

func readDigest(ctx context.Context, settings *config.Settings, topic string) (*digest, error) {
	d := newDigest()
	return d, tail.Read(ctx, settings, tail.Options{Topic: topic, UntilEnd: true}, func(records []*kgo.Record) error {
		for _, r := range records {
			d.add(r.Key, r.Value)
		}
		return nil
	})
}

// compare takes a result that is missing, where its key has one that was not expected,
// for a wrong one.
func compare(got, want *digest) (a Accuracy) {
	missing, strange := map[uint64]int64{}, map[uint64]int64{}
	for h, times := range want.times {
		a.Expected += times
		a.Duplicated += max(0, got.times[h]-times)
		missing[h.key] += max(0, times-got.times[h])
	}
	for h, times := range got.times {
		if want.times[h] == 0 {
			a.Wrong, strange[h.key] = a.Wrong+times, strange[h.key]+times
		}
	}
	for key, times := range missing {
		a.Lost += max(0, times-strange[key])
	}
	return a
}

// compareLast is for running totals, whose steps depend on when commits fall.
func compareLast(got, want *digest) (a Accuracy) {
	a.Expected = int64(len(want.last))
	for key := range want.last {
		if _, found := got.last[key]; !found {
			a.Lost++
		}
	}
	for key, value := range got.last {
		if wanted, found := want.last[key]; !found || value != wanted {
			a.Wrong++
		}
	}
	for _, times := range got.times {
		a.Duplicated += times - 1
	}
	return a
}
