package pace_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/command/pace"
)

func TestParseRate(t *testing.T) {
	for text, want := range map[string]pace.Rate{"100": {100, 100}, "0.5..2e3": {0.5, 2000}, "1_000 .. 2000": {1000, 2000}} {
		if got, err := pace.ParseRate(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-1", "fast", "NaN", "inf", "5..1", "1..", "..5"} {
		if got, err := pace.ParseRate(text); err == nil {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestARangeFluctuatesAndBursts(t *testing.T) {
	schedule, slots := pace.NewSchedule(pace.Rate{Min: 1000, Max: 10_000}, 1), make([]int, 600)
	const slot = 100 * time.Millisecond
	for due := schedule.Next(); due < time.Minute; due = schedule.Next() {
		slots[due/slot]++
	}
	jump := 0
	for i := range len(slots) - 2 {
		jump = max(jump, slots[i+2]-slots[i])
	}
	if low, high := slices.Min(slots), slices.Max(slots); low < 99 || low > 200 || high < 999 || high > 1001 || jump < 400 {
		t.Errorf("from %d to %d records a slot, with a largest jump of %d", low, high, jump)
	}
}

func TestPacer(t *testing.T) {
	for _, test := range []struct {
		rate       float64
		records    int
		work, want time.Duration
		warning    string
	}{
		{rate: 100, records: 201, want: 2 * time.Second},
		{rate: 500_000, records: 500_001, want: time.Second},
		{rate: 1000, records: 1000, work: 4 * time.Millisecond, want: 4 * time.Second, warning: "records_per_second=250"},
		{rate: 1e9, records: 2000, work: time.Millisecond, want: 2 * time.Second, warning: "records_per_second=1000"},
		{rate: 1000, records: 200, work: 4 * time.Millisecond, want: 800 * time.Millisecond, warning: "cannot keep up"},
	} {
		synctest.Test(t, func(t *testing.T) {
			var log strings.Builder
			start, pacer := time.Now(), pace.NewPacer(pace.Constant(test.rate), 1, slog.New(slog.NewTextHandler(&log, nil)))
			for range test.records {
				pacer.Wait(t.Context())
				time.Sleep(test.work)
			}
			if test.warning != "" && test.want > time.Second && log.Len() == 0 {
				t.Errorf("%+v gave no warning on the way", test)
			}
			pacer.Finish()
			if took := time.Since(start); (took - test.want).Abs() > 2*time.Millisecond {
				t.Errorf("%+v took %v", test, took)
			}
			if got := log.String(); !strings.Contains(got, test.warning) || test.warning == "" && got != "" {
				t.Errorf("%+v logged %q", test, got)
			}
		})
	}
}
