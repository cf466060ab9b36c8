package processor_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type (
	tally       = map[string]int
	tallied     = processor.Record[string, tally]
	tallyStream = processor.Stream[string, tally]
	tallyStore  = *kstore.Store[string, tally]
	emitTally   = processor.Emit[string, tally]
)

var (
	tallyIn  = processor.NewTopic("tallies", codec.String, codec.JSON[tally]())
	tallyOut = processor.NewTopic("output", codec.String, codec.JSON[tally]())
	kept     = kstore.Define("kept", codec.String, codec.JSON[tally]())
	keptToo  = kstore.Define("kept-too", codec.String, codec.JSON[tally]())
)

func ones(keys ...string) (records []tallied) {
	for _, key := range keys {
		records = append(records, tallied{Key: key, Value: tally{"n": 1}})
	}
	return records
}

func adopt(total, value tally) (tally, error) {
	if total == nil {
		return value, nil
	}
	total["n"] += value["n"]
	return total, nil
}

func addTen(_ string, value tally) (tally, error) {
	value["n"] += 10
	return value, nil
}

func withKept(s tallyStream, handle func(tallyStore, tallied, emitTally)) tallyStream {
	return processor.Process(s, "keep", func(c *processor.Context, emit emitTally) (processor.Handler[string, tally], error) {
		store := kept.Open(c)
		return func(r tallied) error {
			handle(store, r, emit)
			return nil
		}, nil
	}, kept, processor.KeepsKey)
}

func TestNoTwoHoldersShareAValue(t *testing.T) {
	for name, c := range map[string]struct {
		wire         func(tallyStream)
		output, kept []string
	}{
		"two folds of one stream": {
			wire:   func(s tallyStream) { processor.Fold(s, kept, adopt); processor.Fold(s, keptToo, adopt).To(tallyOut) },
			output: []string{"a=map[n:2]", "b=map[n:1]"}, kept: []string{"a=map[n:2]", "b=map[n:1]"},
		},
		"a fold of one constant": {
			wire: func(s tallyStream) {
				one := tally{"n": 1}
				processor.Fold(processor.MapValues(s, func(string, tally) (tally, error) { return one, nil }), kept, adopt).To(tallyOut)
			},
			output: []string{"a=map[n:2]", "b=map[n:1]"}, kept: []string{"a=map[n:2]", "b=map[n:1]"},
		},
		"a merge that changes its second argument": {
			wire: func(s tallyStream) {
				one := tally{"n": 1}
				constants := processor.MapValues(s, func(string, tally) (tally, error) { return one, nil })
				processor.Aggregate(constants, kept, func(a, b tally) tally { b["n"] += a["n"]; return b }).To(tallyOut)
			},
			output: []string{"a=map[n:2]", "b=map[n:1]"}, kept: []string{"a=map[n:2]", "b=map[n:1]"},
		},
		"a branch that changes its values": {
			wire:   func(s tallyStream) { processor.MapValues(s, addTen); s.ToTable(kept).Changes().To(tallyOut) },
			output: []string{"a=map[n:1]", "a=map[n:1]", "b=map[n:1]"}, kept: []string{"a=map[n:1]", "b=map[n:1]"},
		},
		"a table's changes": {
			wire:   func(s tallyStream) { processor.MapValues(s.ToTable(kept).Changes(), addTen).To(tallyOut) },
			output: []string{"a=map[n:11]", "a=map[n:11]", "b=map[n:11]"}, kept: []string{"a=map[n:1]", "b=map[n:1]"},
		},
		"a join that changes its row": {
			wire: func(s tallyStream) {
				processor.JoinTable(s, s.ToTable(kept), func(key string, _, row tally) (tally, error) { return addTen(key, row) }).To(tallyOut)
			},
			output: []string{"a=map[n:11]", "a=map[n:11]", "b=map[n:11]"}, kept: []string{"a=map[n:1]", "b=map[n:1]"},
		},
		"a value that is stored and emitted": {
			wire: func(s tallyStream) {
				processor.MapValues(withKept(s, func(store tallyStore, r tallied, emit emitTally) {
					total, _ := store.Get(r.Key)
					r.Value, _ = adopt(total, r.Value)
					store.Put(r.Key, r.Value)
					emit(r)
				}), addTen).To(tallyOut)
			},
			output: []string{"a=map[n:11]", "a=map[n:12]", "b=map[n:11]"}, kept: []string{"a=map[n:2]", "b=map[n:1]"},
		},
		"one value under two keys": {
			wire: func(s tallyStream) {
				withKept(s, func(store tallyStore, r tallied, _ emitTally) {
					total, _ := store.Get(r.Key)
					if total != nil {
						store.Put("previous", total)
					}
					total, _ = adopt(total, r.Value)
					store.Put(r.Key, total)
				}).To(tallyOut)
			},
			kept: []string{"a=map[n:2]", "b=map[n:1]", "previous=map[n:1]"},
		},
		"a value that is emitted twice": {
			wire: func(s tallyStream) {
				twice := processor.FlatMap(s.Filter(func(key string, _ tally) bool { return key == "b" }), func(key string, v tally, emit func(string, tally)) error {
					emit(key, v)
					emit(key, v)
					return nil
				})
				processor.MapValues(twice, addTen).To(tallyOut)
			},
			output: []string{"b=map[n:11]", "b=map[n:11]"},
		},
		"the latest of a value that is used again": {
			wire: func(s tallyStream) {
				reused := tally{}
				processor.MapValues(s, func(string, tally) (tally, error) { reused["n"]++; return reused, nil }).Latest(codec.String).To(tallyOut)
			},
			output: []string{"a=map[n:2]", "b=map[n:3]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) { c.wire(tallyIn.Read(t)) })
			processortest.Send(d, tallyIn, ones("a", "a", "b")...)
			expect(t, processortest.Read(d, tallyOut), c.output...)
			if c.kept != nil {
				d.Crash()
				expect(t, processortest.Contents(d, kept), c.kept...)
			}
		})
	}
}

func TestTwoStoredValuesShareNoPart(t *testing.T) {
	periods := kstore.Define("periods", codec.String, codec.JSON[map[string]tally]())
	d := processortest.New(t, func(t *processor.Topology) {
		process(input.Read(t), func(c *processor.Context, _ emitText) handleText {
			store := periods.Open(c)
			return func(r text) error {
				first := tally{"n": 1}
				for _, period := range []string{"day", "week"} {
					items, ok := store.Get(period)
					switch {
					case !ok:
						items = map[string]tally{r.Value: first}
					case items[r.Value] == nil:
						items[r.Value] = first
					default:
						items[r.Value]["n"]++
					}
					store.Put(period, items)
				}
				return nil
			}
		}, periods)
	})
	processortest.Send(d, input, lines("a", "b", "b")...)
	expect(t, processortest.Contents(d, periods), "day=map[a:map[n:1] b:map[n:2]]", "week=map[a:map[n:1] b:map[n:2]]")
}

func TestAChangeInPlaceSurvivesACrash(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		withKept(tallyIn.Read(t), func(store tallyStore, r tallied, emit emitTally) {
			if total, found := store.Get(r.Key); found {
				total["n"]++
				emit(processor.WithValue(r, total))
			} else {
				store.Put(r.Key, r.Value)
			}
			for _, scanned := range store.All() {
				scanned["n"] = -1
			}
		}).To(tallyOut)
	})
	processortest.Send(d, tallyIn, ones("a")...)
	processortest.Send(d, tallyIn, ones("a")...)
	d.Crash()
	processortest.Send(d, tallyIn, ones("a")...)
	expect(t, processortest.Read(d, tallyOut), "a=map[n:2]", "a=map[n:3]")
}

func TestAJoinCannotChangeAGlobalTable(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		processor.JoinGlobal(input.Read(t), processor.NewGlobalTable(t, tallyIn), func(key, _ string) (string, bool) { return key, true },
			func(key, _ string, row tally) (tally, error) { return addTen(key, row) }).To(tallyOut)
	})
	processortest.Send(d, tallyIn, ones("a")...)
	processortest.Send(d, input, text{Key: "a"}, text{Key: "a"})
	expect(t, processortest.Read(d, tallyOut), "a=map[n:11]", "a=map[n:11]")
}

func TestLatestKeepsItsOwnKeys(t *testing.T) {
	out := processor.NewTopic("output", codec.Bytes, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		var buffer []byte
		processor.KeyBy(input.Read(t), func(key, _ string) []byte {
			buffer = append(buffer[:0], key...)
			return buffer
		}).Latest(codec.Bytes).To(out)
	})
	processortest.Send(d, input, text{Key: "a", Value: "1"}, text{Key: "b", Value: "2"})
	expect(t, processortest.Read(d, out), "[97]=1", "[98]=2")
}

func TestEachConsumerHasItsOwnHeaders(t *testing.T) {
	stamp := func(s stream) stream {
		return process(s, func(_ *processor.Context, emit emitText) handleText {
			return func(r text) error {
				r.Headers[0].Value[0]++
				emit(r)
				return nil
			}
		})
	}
	for name, steps := range map[string]func(stream) stream{
		"two consumers": func(s stream) stream { return stamp(s).Merge(stamp(s)) },
		"two branches": func(s stream) stream {
			branches := s.Branch(func(string, string) bool { return true })
			return stamp(branches[0]).Merge(stamp(branches[1]))
		},
		"two emits": func(s stream) stream {
			return stamp(process(s, func(_ *processor.Context, emit emitText) handleText {
				return func(r text) error {
					emit(r)
					emit(r)
					return nil
				}
			}).Filter(func(string, string) bool { return true }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, steps)
			processortest.Send(d, input, text{Key: "a", NullValue: true, Headers: []processor.Header{{Key: "hops", Value: []byte("0")}}})
			var hops []string
			for _, r := range processortest.Read(d, output) {
				hops = append(hops, header(r, "hops"))
			}
			if fmt.Sprint(hops) != "[1 1]" {
				t.Errorf("the hops are %v, want 1 for each", hops)
			}
		})
	}
}
