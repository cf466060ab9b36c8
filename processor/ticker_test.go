package processor_test

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

const (
	ticksInAGap = 100_000
	in2023      = 1_700_000_000_000
)

// ticksFor returns the seconds that are to tick between records at some times.
func ticksFor(times []int64) (ticks []int64, passedOver int) {
	for i := 1; i < len(times); i++ {
		first, last := times[i-1]/1000+1, times[i]/1000
		if n := last - first + 1; n > ticksInAGap {
			ticks, passedOver = append(ticks, first*1000), passedOver+int(n-ticksInAGap)
			first = last - ticksInAGap + 2
		}
		for second := first; second <= last; second++ {
			ticks = append(ticks, second*1000)
		}
	}
	return ticks, passedOver
}

func everySecond(t *testing.T, s stream, tick func(at int64) error) stream {
	ticker := processor.NewTicker("ticks", time.Second, processor.EventTime)
	fired := 0
	return process(s, func(c *processor.Context, emit emitText) handleText {
		ticker.Open(c, func(at int64) error {
			if fired++; fired > 5*ticksInAGap {
				t.Fatal("the ticks have no limit")
			}
			emit(text{Value: strconv.FormatInt(at, 10)})
			return tick(at)
		})
		return func(text) error { return nil }
	}, ticker)
}

func readTicks(d *processortest.Driver) (ticks []int64) {
	for _, r := range processortest.Read(d, output) {
		at, _ := strconv.ParseInt(r.Value, 10, 64)
		ticks = append(ticks, at)
	}
	return ticks
}

// Behind a repartition, a backlog's records all come before one leap of the watermark.
func TestTicksAcrossAGapHaveALimitHoweverTimeArrives(t *testing.T) {
	times := []int64{0, 2500, in2023, in2023 + ticksInAGap*1000, in2023 + (ticksInAGap+5)*1000}
	want, passedOver := ticksFor(times)
	for _, way := range []string{"direct", "a backlog behind a repartition", "record by record behind one"} {
		t.Run(way, func(t *testing.T) {
			var log bytes.Buffer
			d := drive(t, func(s stream) stream {
				if way != "direct" {
					s = s.Repartition("r", codec.String, codec.String)
				}
				return everySecond(t, s, func(int64) error { return nil })
			}, processortest.Settings(func(s *config.Settings) {
				s.Logger, s.OnError = slog.New(slog.NewTextHandler(&log, nil)), config.StopOnError
			}))
			var records []text
			for _, at := range times {
				records = append(records, text{Time: at})
			}
			batch := len(records)
			if way == "record by record behind one" {
				batch = 1
			}
			for chunk := range slices.Chunk(records, batch) {
				processortest.Send(d, input, chunk...)
				d.Crash()
			}
			if got := readTicks(d); !slices.Equal(got, want) || d.StoredEntries() != 1 {
				t.Fatalf("there are %d ticks, want %d; %d entries are left", len(got), len(want), d.StoredEntries())
			}
			expectIgnored(t, d, "tick in a gap:"+strconv.Itoa(passedOver))
			expectMentions(t, log.String(), "ticker=ticks", strconv.Itoa(passedOver))
		})
	}
}

func TestAGapIsPassedOverThoughItsFirstTickFails(t *testing.T) {
	d := drive(t, func(s stream) stream {
		return everySecond(t, s, func(at int64) error {
			if at == 1000 {
				return errors.New("bad tick")
			}
			return nil
		})
	})
	processortest.Send(d, input, text{Time: 0}, text{Time: in2023})
	want, passedOver := ticksFor([]int64{0, in2023})
	if got := readTicks(d); !slices.Equal(got, want[1:]) {
		t.Fatalf("there are %d ticks, want %d", len(got), len(want)-1)
	}
	expectIgnored(t, d, "tick in a gap:"+strconv.Itoa(passedOver))
}
