package processor_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// dated reads values that begin with their event time.
var dated = input.WithEventTime(func(_, value string) int64 {
	digits, _, _ := strings.Cut(value, "/")
	at, _ := strconv.ParseInt(digits, 10, 64)
	return at
})

var inputRows = kstore.Define(input.Name(), codec.String, codec.String)

func globalTableOf(from processor.Topic[string, string]) func(*processor.Topology) {
	return func(t *processor.Topology) { processor.NewGlobalTable(t, from) }
}

type placedRow struct {
	text
	partition int
	eventTime int64
}

// newestRows takes each key's last record in each partition, drops the values that were
// written before one of those tombstones, and keeps the newest of the rest.
func newestRows(log []placedRow) (rows []string) {
	last := map[string]map[int]placedRow{}
	for _, r := range log {
		if last[r.Key] == nil {
			last[r.Key] = map[int]placedRow{}
		}
		last[r.Key][r.partition] = r
	}
	written := func(a, b placedRow) int { return cmp.Or(cmp.Compare(a.Time, b.Time), a.partition-b.partition) }
	for key, ofKey := range last {
		var standing []placedRow
		for _, r := range ofKey {
			deleted := r.NullValue
			for _, other := range ofKey {
				deleted = deleted || other.NullValue && written(r, other) < 0
			}
			if !deleted {
				standing = append(standing, r)
			}
		}
		if len(standing) > 0 {
			newest := slices.MaxFunc(standing, func(a, b placedRow) int { return cmp.Or(cmp.Compare(a.eventTime, b.eventTime), written(a, b)) })
			rows = append(rows, key+"="+newest.Value)
		}
	}
	slices.Sort(rows)
	return rows
}

func TestAGlobalTableHasTheNewestRecordOfAnyPartition(t *testing.T) {
	for name, topic := range map[string]processor.Topic[string, string]{"Kafka's time": input, "event time": dated} {
		for seed := range uint64(8) {
			t.Run(fmt.Sprint(name, ", seed ", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 0))
				options := []processortest.Option{processortest.Partitions(1 + int(seed%4))}
				if seed >= 4 {
					options = append(options, processortest.TinyCaches())
				}
				d := processortest.New(t, globalTableOf(topic), options...)
				var log []placedRow
				send := func() {
					r := placedRow{partition: random.IntN(1 + int(seed%4)), eventTime: random.Int64N(20)}
					r.text = text{Key: fmt.Sprint(random.IntN(6)), Time: 1 + random.Int64N(20), NullValue: random.IntN(4) == 0}
					if name != "event time" {
						r.eventTime = r.Time
					}
					r.Value = fmt.Sprint(r.eventTime, "/", len(log))
					log = append(log, r)
					processortest.SendTo(d, topic, r.partition, r.text)
				}
				for range 150 {
					switch random.IntN(20) {
					case 0:
						d.Restart()
					case 1:
						d.Crash()
					case 2:
						d.Together(func() {
							for range 10 {
								send()
							}
						})
					default:
						send()
					}
					expect(t, processortest.Contents(d, inputRows), newestRows(log)...)
				}
			})
		}
	}
}

func TestAGlobalTableKnowsAKeyHoweverItIsSpelt(t *testing.T) {
	spelt := processor.NewTopic("input", codec.JSON[[]int](), codec.String)
	d := processortest.New(t, func(t *processor.Topology) { processor.NewGlobalTable(t, spelt) }, processortest.Partitions(2))
	processortest.SendTo(d, input, 0, text{Key: "[1,2]", Value: "newer", Time: 2})
	processortest.SendTo(d, input, 1, text{Key: "[1, 2]", Value: "older", Time: 1})
	expect(t, processortest.Contents(d, inputRows), "[1,2]=newer")
}

func TestAGlobalTableOfOnePartitionKeepsOnlyItsRows(t *testing.T) {
	d := processortest.New(t, globalTableOf(input))
	processortest.Send(d, input, text{Key: "a", Value: "1"}, text{Key: "b", Value: "2"}, text{Key: "b", NullValue: true})
	if n := d.StoredEntries(); n != 1 {
		t.Errorf("%d entries are stored", n)
	}
}

func TestAGlobalStoreTakesABacklogOldestFirst(t *testing.T) {
	for name, c := range map[string]struct {
		topic processor.Topic[string, string]
		want  string
	}{
		"Kafka's time": {input, " 30/a@1 10/c@2 @3 40/b@5 20/d@6"},
		"event time":   {dated, " 10/c@10 30/a@30 @3 20/d@20 40/b@40"},
	} {
		t.Run(name, func(t *testing.T) {
			d := processortest.New(t, func(t *processor.Topology) {
				processor.NewGlobalStore(t, c.topic, prices, func(s *kstore.Store[string, string], r text) error {
					trail, _ := s.Get("trail")
					s.Put("trail", fmt.Sprint(trail, " ", r.Value, "@", r.Time))
					return nil
				})
			}, processortest.Partitions(3))
			d.Together(func() {
				processortest.SendTo(d, input, 2, text{Value: "30/a", Time: 1}, text{Value: "40/b", Time: 5})
				processortest.SendTo(d, input, 0, text{Value: "10/c", Time: 2}, text{NullValue: true, Time: 3}, text{Value: "20/d", Time: 6})
			})
			expect(t, processortest.Contents(d, prices), "trail="+c.want)
			d.Crash()
			expect(t, processortest.Contents(d, prices), "trail="+c.want)
		})
	}
}

func TestAStoreInheritsNothingFromAGlobalOneOfItsName(t *testing.T) {
	d := processortest.New(t, globalTableOf(input), processortest.Partitions(2))
	processortest.SendTo(d, input, 0, text{Key: "a", Value: "1"})
	d.Upgrade(func(t *processor.Topology) { rightTopic.Read(t).ToTable(inputRows) })
	expect(t, processortest.Contents(d, inputRows))
}
