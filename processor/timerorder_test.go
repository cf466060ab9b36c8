package processor_test

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A reminder is a set of timers, of which each record sets one for each of the times.
type reminder struct {
	name  string
	times []int64
}

// notesFor returns a store whose keys last for 20 ms.
func notesFor(clock processor.Clock) *kstore.Definition[string, string] {
	if clock == processor.WallClock {
		return kstore.Define("notes", codec.String, codec.String, kstore.TTL(20*time.Millisecond))
	}
	return kstore.Define("notes", codec.String, codec.String, kstore.EventTTL(20*time.Millisecond))
}

// reminding stores each value that is not empty. Its timers emit what they find.
func reminding(s stream, clock processor.Clock, notes *kstore.Definition[string, string], reminders ...reminder) stream {
	sets, uses := map[string]*processor.TimerSet[string]{}, []processor.Resource{notes}
	for _, r := range reminders {
		sets[r.name] = processor.NewTimerSet(r.name, codec.String, clock)
		uses = append(uses, sets[r.name])
	}
	return process(s, func(c *processor.Context, emit emitText) handleText {
		store, timers := notes.Open(c), map[string]*processor.Timers[string]{}
		for _, r := range reminders {
			timers[r.name] = sets[r.name].Open(c, func(key string, at int64) error {
				note, _ := store.Get(key)
				emit(text{Key: fmt.Sprint(r.name, at), Value: cmp.Or(note, "gone")})
				return nil
			})
		}
		return func(note text) error {
			if note.Value == "" {
				return nil
			}
			store.Put(note.Key, note.Value)
			for _, r := range reminders {
				for _, at := range r.times {
					timers[r.name].Set(note.Key, at)
				}
			}
			return nil
		}
	}, uses...)
}

var (
	firstReminder  = reminder{"a", []int64{1005, 1020, 1025}}
	secondReminder = reminder{"b", []int64{1010, 1019, 1030}}
	remindedInTurn = []string{"a1005=note", "b1010=note", "b1019=note", "a1020=note", "a1025=gone", "b1030=gone"}
)

// How far time leaps depends on the other keys of a partition, or on how long the app was down.
func TestTimersAndExpiriesKeepTheirOrderWhenTimeLeaps(t *testing.T) {
	for name, steps := range map[string]func(stream, processor.Clock) stream{
		"in one processor": func(s stream, clock processor.Clock) stream {
			return reminding(s, clock, notesFor(clock), firstReminder, secondReminder)
		},
		"side by side": func(s stream, clock processor.Clock) stream {
			notes := notesFor(clock)
			return reminding(s, clock, notes, secondReminder).Merge(reminding(s, clock, notes, firstReminder))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBothClocks(t, steps, func(r clockRig) {
				processortest.Send(r.Driver, input, text{Key: "k", Value: "note", Time: 1000})
				r.moveTo(2000, remindedInTurn...)
			})
		})
	}
}

func TestATimerComesBeforeALaterOneDownstream(t *testing.T) {
	onBothClocks(t, func(s stream, clock processor.Clock) stream {
		below := kstore.Define("below", codec.String, codec.String)
		ring := processor.NewTimerSet("ring", codec.String, clock)
		first := reminding(s, clock, notesFor(clock), reminder{"a", []int64{1005, 1010}})
		return process(first.Local(), func(c *processor.Context, emit emitText) handleText {
			last := below.Open(c)
			timers := ring.Open(c, func(key string, _ int64) error {
				heard, _ := last.Get(key)
				emit(text{Key: "last", Value: heard})
				return nil
			})
			return func(r text) error {
				last.Put("k", r.Key)
				timers.Set("k", 1015)
				return nil
			}
		}, below, ring)
	}, func(r clockRig) {
		processortest.Send(r.Driver, input, text{Key: "k", Value: "note", Time: 1000})
		r.moveTo(2000, "last=a1010")
	})
}

func TestTimersThatARecordFiresFindTheSameExpiries(t *testing.T) {
	d := drive(t, func(s stream) stream {
		s = s.Repartition("r", codec.String, codec.String)
		return reminding(s, processor.EventTime, notesFor(processor.EventTime), firstReminder, secondReminder)
	}, processortest.Partitions(2))
	processortest.SendTo(d, input, 1, text{Key: "behind", Time: 1000})
	processortest.SendTo(d, input, 0, text{Key: "k", Value: "note", Time: 1000}, text{Key: "k", Time: 2000})
	expect(t, processortest.Read(d, output), remindedInTurn...)
}
