package upgrades

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

// A version has up to five branches, each with an output of its own. A branch whose name
// is empty is left out.
type version struct {
	secondInput, filter bool

	totals       string
	keys, values int // which codecs
	window       string
	size         int64
	emit         windows.Emit
	seen         string
	ttl          time.Duration
	table        string

	// The relay is always there. Its step adds bonus at one of three places, or nowhere.
	hop, calls string
	relayed    int
	stepAt     int
}

const bonus = 1_000_000

type stream = processor.Stream[string, int64]

var (
	keyCodecs   = []codec.Codec[string]{codec.String, codec.JSON[string]()}
	valueCodecs = []codec.Codec[int64]{codec.Int64, codec.OrderedInt64, codec.Varint}
	errDown     = errors.New("the service is down")
)

func topic(name string) processor.Topic[string, int64] {
	return processor.NewTopic(name, codec.String, codec.Int64)
}

func bucket(id int64) string { return fmt.Sprint("b", id%3) }
func kept(id int64) bool     { return id%4 != 0 }

func (v version) define(t *processor.Topology, down *bool) {
	first := topic("first").Read(t)
	in := first
	if v.secondInput {
		in = in.Merge(topic("another").Read(t))
	}
	if v.filter {
		in = in.Filter(func(_ string, id int64) bool { return kept(id) })
	}
	bucketed := processor.KeyBy(in, func(_ string, id int64) string { return bucket(id) })
	v.relay(in, down).To(topic("relayed"))
	if v.totals != "" {
		processor.Aggregate(bucketed, kstore.Define(v.totals, keyCodecs[v.keys], valueCodecs[v.values]), processor.Sum).To(topic("totals"))
	}
	if v.window != "" {
		sums, _ := windows.Aggregate(bucketed, kstore.Define(v.window, keyCodecs[v.keys], codec.Int64),
			windows.Tumbling{Size: time.Duration(v.size) * time.Millisecond, Emit: v.emit}, processor.Sum)
		processor.KeyBy(sums, func(k windows.Key[string], _ int64) string { return fmt.Sprint(k.Key, k.Start, k.End) }).To(topic("windows"))
	}
	if v.seen != "" {
		v.firsts(in).To(topic("firsts"))
	}
	if v.table != "" {
		rows := first.ToTable(kstore.Define(v.table, codec.String, valueCodecs[v.values]))
		processor.JoinTable(topic("lookups").Read(t), rows, func(_ string, id, row int64) (int64, error) { return id*bonus + row, nil }).To(topic("found"))
	}
}

func (v version) relay(s stream, down *bool) stream {
	step := func(at int) {
		if v.stepAt == at {
			s = processor.MapValues(s, func(_ string, id int64) (int64, error) { return id + bonus, nil })
		}
	}
	step(1)
	if v.hop != "" {
		s = s.Repartition(v.hop, codec.String, valueCodecs[v.relayed])
	}
	step(2)
	if v.calls != "" {
		s = processor.Async(s, processor.AsyncStep[string, int64]{Name: v.calls, Keys: codec.String, Values: valueCodecs[v.relayed]},
			func(_ context.Context, _ string, id int64) (int64, error) {
				if *down {
					return 0, processor.Retry(errDown)
				}
				return id, nil
			})
	}
	step(3)
	return s
}

func (v version) firsts(in stream) stream {
	var options []kstore.Option
	if v.ttl > 0 {
		options = append(options, kstore.TTL(v.ttl))
	}
	seen := kstore.Define(v.seen, keyCodecs[v.keys], codec.None, options...)
	return processor.Process(in, "firsts", func(c *processor.Context, emit processor.Emit[string, int64]) (processor.Handler[string, int64], error) {
		keys := seen.Open(c)
		return func(r processor.Record[string, int64]) error {
			if _, repeat := keys.Get(r.Key); !repeat {
				keys.Put(r.Key, struct{}{})
				emit(r)
			}
			return nil
		}, nil
	}, seen)
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A change reports whether docs/upgrades.md says that it rolls out.
type change func(*version, *rand.Rand) (rollsOut bool)

// renaming adds, removes or renames.
func renaming(name func(*version) *string, base string, mayAdd, mayRemove bool) change {
	return func(v *version, random *rand.Rand) bool {
		was, is := *name(v), oneOf(random, "", base, base+"2")
		*name(v) = is
		return is == was || was == "" && mayAdd || is == "" && mayRemove
	}
}

func setting[T comparable](field func(*version) *T, rollsOut func(was, is T) bool, choices ...T) change {
	return func(v *version, random *rand.Rand) bool {
		was := *field(v)
		*field(v) = oneOf(random, choices...)
		return *field(v) == was || rollsOut != nil && rollsOut(was, *field(v))
	}
}

func always[T any](_, _ T) bool { return true }

var changes = []change{
	setting(func(v *version) *bool { return &v.secondInput }, always, false, true),
	setting(func(v *version) *bool { return &v.filter }, always, false, true),
	setting(func(v *version) *int { return &v.stepAt }, func(was, is int) bool { return was == 0 || is == 0 }, 0, 1, 2, 3),
	setting(func(v *version) *int { return &v.keys }, nil, 0, 1),
	setting(func(v *version) *int { return &v.values }, nil, 0, 1, 2),
	setting(func(v *version) *int { return &v.relayed }, nil, 0, 1, 2),
	setting(func(v *version) *int64 { return &v.size }, nil, 70, 200),
	setting(func(v *version) *windows.Emit { return &v.emit }, func(was, is windows.Emit) bool { return was != windows.Final && is != windows.Final },
		windows.Final, windows.Latest, windows.Updates),
	setting(func(v *version) *time.Duration { return &v.ttl }, func(was, _ time.Duration) bool { return was > 0 }, 0, 50*time.Second, 150*time.Second),
	renaming(func(v *version) *string { return &v.totals }, "sums", true, true),
	renaming(func(v *version) *string { return &v.window }, "panes", true, false),
	renaming(func(v *version) *string { return &v.seen }, "seen", true, true),
	renaming(func(v *version) *string { return &v.table }, "rows", false, true),
	renaming(func(v *version) *string { return &v.hop }, "hop", false, false),
	renaming(func(v *version) *string { return &v.calls }, "calls", true, false),
}

func randomVersion(random *rand.Rand) (v version) {
	v.size = 70
	for _, change := range changes {
		change(&v, random)
	}
	return v
}
