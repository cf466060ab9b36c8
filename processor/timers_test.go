package processor_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// A clockRig runs a test on either clock. Both start at 1000.
type clockRig struct {
	*processortest.Driver
	t     *testing.T
	clock processor.Clock
}

func onBothClocks(t *testing.T, steps func(stream, processor.Clock) stream, test func(clockRig)) {
	for name, clock := range map[string]processor.Clock{"event time": processor.EventTime, "wall clock": processor.WallClock} {
		t.Run(name, func(t *testing.T) {
			d := drive(t, func(s stream) stream { return steps(s, clock) }, processortest.StartAt(time.UnixMilli(1000)))
			rig := clockRig{d, t, clock}
			rig.moveTo(1000)
			test(rig)
		})
	}
}

// moveTo moves the clock, crashes, and expects what has come out.
func (r clockRig) moveTo(at int64, want ...string) {
	r.t.Helper()
	if r.clock == processor.EventTime {
		r.AdvanceWatermark(at)
	} else {
		r.Advance(time.UnixMilli(at).Sub(r.Now()))
	}
	r.Crash()
	expect(r.t, processortest.Read(r.Driver, output), want...)
}

// alarms sets a timer for a value such as 1010, and cancels one for -1010.
func alarms(s stream, clock processor.Clock) stream {
	set := processor.NewTimerSet("alarms", codec.String, clock)
	return process(s, func(c *processor.Context, emit emitText) handleText {
		timers := set.Open(c, func(key string, at int64) error {
			emit(text{Key: key, Value: fmt.Sprint(at)})
			if _, hasID := c.MessageID(); hasID || key == "bad" {
				return errors.New("bad timer")
			}
			return nil
		})
		return func(r text) error {
			for field := range strings.FieldsSeq(r.Value) {
				at, err := strconv.ParseInt(field, 10, 64)
				switch {
				case err != nil:
					return err
				case at < 0:
					timers.Cancel(r.Key, -at)
				default:
					timers.Set(r.Key, at)
				}
			}
			return nil
		}
	}, set)
}

func TestTimersFireOnceAndInOrderAcrossCrashes(t *testing.T) {
	onBothClocks(t, alarms, func(r clockRig) {
		processortest.Send(r.Driver, input,
			text{Key: "b", Value: "1010 1010 1005 1030"}, text{Key: "a", Value: "1020 1010 1001"}, text{Key: "bad", Value: "1015"},
			text{Key: "a", Value: "-1001 -1002"}, text{Key: "undone", Value: "1003 oops"}, text{Key: "b", Value: "-1030 oops"}, text{Key: "past", Value: "7"})
		r.moveTo(1004, "past=7")
		r.moveTo(1005, "b=1005")
		r.moveTo(1029, "a=1010", "b=1010", "a=1020")
		r.moveTo(9000, "b=1030")
		expect(r.t, processortest.Read(r.Driver, processortest.DeadLetters), "undone=1003 oops", "b=-1030 oops", "bad=∅")
		if n := r.StoredEntries(); n != 0 {
			r.t.Errorf("%d timers are left", n)
		}
	})
}

func TestEventTimerWaitsForTheSlowestPartitionAcrossARepartition(t *testing.T) {
	d := drive(t, func(s stream) stream {
		return alarms(s.Repartition("r", codec.String, codec.String), processor.EventTime)
	}, processortest.Partitions(2))
	processortest.SendTo(d, input, 0, text{Key: "k", Value: "50", Time: 1}, text{Time: 9000})
	processortest.SendTo(d, input, 1, text{Time: 49})
	d.Restart()
	expect(t, processortest.Read(d, output))
	processortest.SendTo(d, input, 1, text{Time: 50})
	expect(t, processortest.Read(d, output), "k=50")
}

func TestTimerFiresBeforeTheRecordThatReachesIt(t *testing.T) {
	d := drive(t, func(s stream) stream { return s.Merge(alarms(s, processor.EventTime)) })
	processortest.Send(d, input, text{Key: "k", Value: "050", Time: 1}, text{Key: "at", Time: 50})
	expect(t, processortest.Read(d, output), "k=050", "k=50", "at=")
}

func TestRecordFromTheFarFutureIsDivertedAndMovesNoTime(t *testing.T) {
	d := drive(t, func(s stream) stream { return alarms(s, processor.EventTime) })
	in2099 := time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	processortest.Send(d, input, text{Key: "k", Value: "50", Time: 1}, text{Key: "2099", Time: in2099}, text{Key: "never", Time: 1 << 62}, text{Time: 49})
	d.Crash()
	expect(t, processortest.Read(d, output))
	letters := processortest.Read(d, processortest.DeadLetters)
	expect(t, letters, "2099=", "never=")
	expectMentions(t, header(letters[0], "weir-reason"), "2099-01-01", "--max-future")
	processortest.Send(d, input, text{Time: 50})
	expect(t, processortest.Read(d, output), "k=50")
}

func TestTicksSurviveCrashesAndAFailedTick(t *testing.T) {
	onBothClocks(t, func(s stream, clock processor.Clock) stream {
		return process(ticking(s, processor.NewTicker("ticks", 10*time.Millisecond, clock)), func(_ *processor.Context, emit emitText) handleText {
			return func(r text) error {
				emit(r)
				if r.Value == "1020" || r.Value == "1070" {
					return errors.New("bad tick")
				}
				return nil
			}
		})
	}, func(r clockRig) {
		r.moveTo(1009)
		r.moveTo(1010, "tick=1010")
		r.moveTo(1025)
		if r.clock == processor.WallClock {
			r.moveTo(1065, "tick=1030")
			r.moveTo(1085)
		} else {
			r.moveTo(1085, "tick=1030", "tick=1040", "tick=1050", "tick=1060", "tick=1080")
		}
		r.moveTo(1090, "tick=1090")
	})
}

func TestTTLCountsFromTheLastPutAcrossCrashes(t *testing.T) {
	for name, before := range map[string]func(stream) stream{
		"put by a record": func(s stream) stream { return s },
		"put by a flush":  func(s stream) stream { return s.Latest(codec.String) },
	} {
		t.Run(name, func(t *testing.T) {
			onBothClocks(t, func(s stream, clock processor.Clock) stream {
				ttl := kstore.TTL(100 * time.Millisecond)
				if clock == processor.EventTime {
					ttl = kstore.EventTTL(100 * time.Millisecond)
				}
				before(s).ToTable(kstore.Define(leftRows.Name(), codec.String, codec.String, ttl))
				return s
			}, testTTL)
		})
	}
}

func testTTL(r clockRig) {
	stored := func(at int64, want ...string) {
		r.t.Helper()
		processortest.Read(r.Driver, output)
		r.moveTo(at)
		expect(r.t, processortest.Contents(r.Driver, leftRows), want...)
	}
	processortest.Send(r.Driver, input, text{Key: "once", Time: 1000}, text{Key: "twice", Time: 1000}, text{Key: "reborn", Time: 1000})
	stored(1050, "once=", "reborn=", "twice=")
	processortest.Send(r.Driver, input, text{Key: "reborn", NullValue: true, Time: 1050})
	processortest.Send(r.Driver, input, text{Key: "twice", Time: 1050}, text{Key: "reborn", Time: 1050})
	stored(1099, "once=", "reborn=", "twice=")
	stored(1100, "reborn=", "twice=")
	stored(1149, "reborn=", "twice=")
	stored(1150)
	if n := r.StoredEntries(); n != 0 {
		r.t.Errorf("%d entries are left", n)
	}
}
