package processor_test

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// datedRows has a table whose values begin with their event times.
func datedRows(t *processor.Topology) {
	rightTopic.WithEventTime(func(_, value string) (at int64) {
		_, _ = fmt.Sscan(value, &at)
		return at
	}).Read(t).ToTable(rightRows).Changes().To(output)
}

func TestATableKeepsWhatWasWrittenLastWhateverItsEventTime(t *testing.T) {
	type change struct {
		partition int
		value     string // a tombstone if empty
	}
	for name, c := range map[string]struct {
		changes []change
		want    []string
	}{
		"an update that keeps its time": {[]change{{1, "500 first"}, {0, "500 second"}}, []string{"500 second"}},
		"an update that goes back":      {[]change{{0, "500 first"}, {1, "100 second"}}, []string{"100 second"}},
		"a row that comes back":         {[]change{{0, "100 first"}, {0, ""}, {1, "300 second"}}, []string{"300 second"}},
		"a row that is deleted":         {[]change{{0, "9000 first"}, {1, ""}}, nil},
	} {
		for seed := range uint64(6) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				d := processortest.New(t, datedRows, processortest.Partitions(2), processortest.Shuffled(seed))
				send := func() {
					for i, c := range c.changes {
						processortest.SendTo(d, rightTopic, c.partition, text{Key: "k", Value: c.value, NullValue: c.value == "", Time: 1000 + int64(i)})
					}
				}
				if seed == 0 {
					send()
				} else {
					d.Together(send)
				}
				var want []string
				for _, value := range c.want {
					want = append(want, "k="+value)
				}
				expect(t, processortest.Contents(d, rightRows), want...)
			})
		}
	}
}

func TestACarriedTableForgetsItsDeletedRows(t *testing.T) {
	d := processortest.New(t, datedRows, processortest.Partitions(2))
	const days, eachDay = 10, 50
	for n := range days * eachDay {
		if n%eachDay == 0 {
			d.Advance(25 * time.Hour)
		}
		key, at := strconv.Itoa(1000+n), int64(1000+2*n)
		processortest.SendTo(d, rightTopic, 0, text{Key: key, Value: "1 row", Time: at})
		processortest.SendTo(d, rightTopic, 1, text{Key: key, NullValue: true, Time: at + 1})
	}
	if entries := d.StoredEntries(); entries > 3*eachDay {
		t.Errorf("%d entries are left of %d deleted rows, of which %d are recent", entries, days*eachDay, eachDay)
	}
}

func TestAStrayOverwritesNoNewerRowThatItsHomeHasTaken(t *testing.T) {
	d := processortest.New(t, func(t *processor.Topology) {
		changes := rightTopic.Read(t)
		changes.ToTable(rightRows)
		processor.Count(changes, counts)
	}, processortest.Partitions(2))
	elsewhere, key := away()
	processortest.Send(d, rightTopic, text{Key: key, Value: "first", Time: 1000}, text{Key: key, Value: "third", Time: 3000})
	processortest.SendTo(d, rightTopic, elsewhere, text{Key: key, Value: "second", Time: 2000})
	expect(t, processortest.Contents(d, rightRows), key+"=third")
	processortest.SendTo(d, rightTopic, elsewhere, text{Key: key, Value: "fourth", Time: 4000})
	expect(t, processortest.Contents(d, rightRows), key+"=fourth")
	expect(t, processortest.Contents(d, counts), key+"=4")
}
