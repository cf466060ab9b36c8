package processortest

import (
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/config"
)

// An Option changes how a driver is set up.
type Option struct{ apply func(*options) }

type options struct {
	settings   config.Settings
	partitions map[string]int
	start      time.Time
	tiny       bool
	shuffle    *rand.Rand // nil for the order of the stages
}

// Partitions gives every topic that many partitions or, if topics are named, those.
func Partitions(n int, topics ...string) Option {
	return Option{func(o *options) {
		if len(topics) == 0 {
			o.settings.Partitions = n
		}
		if o.partitions == nil {
			o.partitions = map[string]int{}
		}
		for _, topic := range topics {
			o.partitions[topic] = n
		}
	}}
}

// Settings changes the instance's settings, such as its error policy.
func Settings(change func(*config.Settings)) Option {
	return Option{func(o *options) { change(&o.settings) }}
}

// StartAt sets the wall clock.
func StartAt(now time.Time) Option { return Option{func(o *options) { o.start = now }} }

// TinyCaches leaves room for only a few records in each cache and buffer, so that
// a small test goes through eviction and early commits as large state would.
func TinyCaches() Option { return Option{func(o *options) { o.tiny = true }} }

// Shuffled runs the tasks in an order that the seed picks, a few records at a time, as
// instances of different speeds would. Without it each task in turn does all that it can.
// A result that differs between seeds depends on luck in production.
func Shuffled(seed uint64) Option {
	return Option{func(o *options) { o.shuffle = rand.New(rand.NewPCG(seed, 0)) }}
}
