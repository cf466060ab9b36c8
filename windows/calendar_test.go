package windows_test

import (
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/windows"
)

func zone(t rapid.TB, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func instant(t rapid.TB, text string) int64 {
	parsed, err := time.Parse("2006-01-02 15:04", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed.UnixMilli()
}

var inTheYear2100 = processortest.StartAt(time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC))

// Each case has the bounds of some windows in a row, in UTC. A record is sent for each half hour.
func TestCalendarWindowsFollowTheZone(t *testing.T) {
	for _, test := range []struct {
		name, zone string
		period     windows.Period
		dayStart   time.Duration
		bounds     []string
	}{
		{"a day of 23 hours", "Europe/Berlin", windows.Day, 0, []string{"2026-03-27 23:00", "2026-03-28 23:00", "2026-03-29 22:00", "2026-03-30 22:00"}},
		{"a day of 25 hours", "Europe/Berlin", windows.Day, 0, []string{"2026-10-23 22:00", "2026-10-24 22:00", "2026-10-25 23:00", "2026-10-26 23:00"}},
		{"a skipped midnight", "America/Sao_Paulo", windows.Day, 0, []string{"2018-11-03 03:00", "2018-11-04 03:00", "2018-11-05 02:00"}},
		{"a midnight that is put off", "America/Sao_Paulo", windows.Day, 0, []string{"2018-02-17 02:00", "2018-02-18 03:00", "2018-02-19 03:00"}},
		{"a repeated midnight", "America/Havana", windows.Day, 0, []string{"2018-11-03 04:00", "2018-11-04 04:00", "2018-11-05 05:00"}},
		{"clocks that go back over midnight", "America/St_Johns", windows.Day, 0, []string{"2010-11-06 02:30", "2010-11-07 02:30", "2010-11-08 03:30"}},
		{"a skipped day", "Pacific/Apia", windows.Day, 0, []string{"2011-12-29 10:00", "2011-12-30 10:00", "2011-12-31 10:00"}},
		{"a week of six days", "Pacific/Apia", windows.WeekFrom(time.Monday), 0, []string{"2011-12-26 10:00", "2012-01-01 10:00"}},
		{"a start that is skipped", "Europe/Berlin", windows.Day, 150 * time.Minute, []string{"2026-03-28 01:30", "2026-03-29 01:00", "2026-03-30 00:30"}},
		{"a start that is repeated", "Europe/Berlin", windows.Day, 150 * time.Minute, []string{"2026-10-24 00:30", "2026-10-25 00:30", "2026-10-26 01:30"}},
		{"weeks from Sunday", "America/New_York", windows.WeekFrom(time.Sunday), 0, []string{"2026-03-01 05:00", "2026-03-08 05:00", "2026-03-15 04:00"}},
		{"months", "Asia/Kolkata", windows.Month, 6 * time.Hour, []string{"2023-12-01 00:30", "2024-01-01 00:30", "2024-02-01 00:30", "2024-03-01 00:30"}},
		{"the end of a leap year", "Europe/Berlin", windows.Day, 0, []string{"2040-12-29 23:00", "2040-12-30 23:00", "2040-12-31 23:00", "2041-01-01 23:00", "2041-01-02 23:00"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			const halfHour = 30 * 60 * 1000
			d := processortest.New(t, countIn(windows.Calendar{Period: test.period, Zone: zone(t, test.zone), DayStart: test.dayStart}), inTheYear2100)
			for i := range test.bounds[1:] {
				start, end := instant(t, test.bounds[i]), instant(t, test.bounds[i+1])
				var times []int64
				for time := start; time < end; time += halfHour {
					times = append(times, time, time+halfHour-1)
				}
				processortest.Send(d, clicks, at("k", times...)...)
				same(t, "before the end", readTotals(d))
				d.Crash()
				d.AdvanceWatermark(end)
				same(t, "at the end", readTotals(d), fmt.Sprintf("k %d..%d: %d", start, end, len(times)))
			}
		})
	}
}

// periodStarts reads a zone's clocks at each half hour, and notes when they first show a later period.
func periodStarts(w windows.Calendar, firstDay time.Weekday, from, to int64) (starts []int64) {
	var latest string
	for at := from; at < to; at += 30 * 60 * 1000 {
		local := time.UnixMilli(at).In(w.Zone)
		day := time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), local.Minute(), 0, 0, time.UTC).Add(-w.DayStart)
		for w.Period == windows.Month && day.Day() != 1 || w.Period == windows.WeekFrom(firstDay) && day.Weekday() != firstDay {
			day = day.AddDate(0, 0, -1)
		}
		if date := day.Format(time.DateOnly); date > latest {
			starts, latest = append(starts, at), date
		}
	}
	return starts
}

func TestCalendarWindowsAgreeWithModel(t *testing.T) {
	const hour = 3_600_000
	changes := [][2]string{
		{"Europe/Berlin", "2018-03-24 00:00"}, {"America/Sao_Paulo", "2018-11-03 00:00"}, {"America/Havana", "2018-11-03 00:00"},
		{"Pacific/Apia", "2011-12-29 00:00"}, {"Australia/Lord_Howe", "2018-03-30 00:00"},
	}
	rapid.Check(t, func(t *rapid.T) {
		change, firstDay := rapid.SampledFrom(changes).Draw(t, "change"), time.Weekday(rapid.IntRange(0, 6).Draw(t, "first day"))
		w := windows.Calendar{
			Period: rapid.SampledFrom([]windows.Period{windows.Day, windows.Day, windows.WeekFrom(firstDay), windows.Month}).Draw(t, "period"),
			Zone:   zone(t, change[0]), DayStart: ms(hour / 2 * rapid.Int64Range(0, 47).Draw(t, "start")),
			Grace: ms(hour * rapid.Int64Range(0, 3).Draw(t, "grace")), Emit: rapid.SampledFrom(emitModes).Draw(t, "emit"),
		}
		partitions, base := rapid.IntRange(1, 2).Draw(t, "partitions"), instant(t, change[1])
		events := drawEvents(t, partitions, false, 24)
		starts := periodStarts(w, firstDay, base-33*24*hour, base+75*24*hour)
		var want outcome
		for i := range events {
			e := &events[i]
			e.time, e.watermark = base+e.time*hour, base+e.watermark*hour
			next := 0
			for starts[next] <= e.time {
				next++
			}
			if e.watermark < starts[next]+w.Grace.Milliseconds() {
				want.add(window{Key: e.key, Start: starts[next-1], End: starts[next]}, *e)
			} else {
				want.late = append(want.late, e.id)
			}
		}
		checkMergedOrFolded(t, partitions, events, w, w.Emit, want)
	})
}

// One zone has summer time and the other has given it up, so their days end an hour apart.
func TestAWindowClosesOnceWhenItsZoneIsRevised(t *testing.T) {
	summer, winter := zone(t, "Europe/Berlin"), time.FixedZone("Europe/Berlin", 3600)
	days := func(zone *time.Location) func(*processor.Topology) {
		return func(t *processor.Topology) {
			s, w := clicks.Read(t), windows.Calendar{Period: windows.Day, Zone: zone}
			counted(w)(s).To(totals)
			joinInWindows("left", s, others.Read(t), w).To(pairsOut)
		}
	}
	for _, test := range []struct {
		before, after *time.Location
		hour          string // in UTC, at which days end afterwards
	}{{summer, winter, "23:00"}, {winter, summer, "22:00"}} {
		start, end := instant(t, "2018-06-30 "+test.hour), instant(t, "2018-07-01 "+test.hour)
		noon := instant(t, "2018-07-01 12:00")
		d := processortest.New(t, days(test.before))
		processortest.Send(d, clicks, at("k", noon)...)
		d.Upgrade(days(test.after))
		d.AdvanceWatermark(end - 1)
		processortest.Send(d, clicks, at("k", end-1)...)
		d.Drain()
		same(t, "counts", readTotals(d), fmt.Sprintf("k %d..%d: 2", start, end))
		day := window{Key: "k", Start: start, End: end}
		same(t, "pairs", readPairs(d), fmt.Sprintf("%v %d+ %[2]d", day, noon), fmt.Sprintf("%v %d+ %[2]d", day, end-1))
	}
}
