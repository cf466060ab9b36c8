package scalar

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weirstream/weir/sql/internal/types"
)

func TestTimesAgreeWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	random := func() time.Time { return time.Unix(r.Int64N(8e9)-3e9, r.Int64N(1e9)).UTC() }
	stamp := func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05.999999999") }
	zone, instant := must(time.LoadLocation("Australia/Lord_Howe")), types.Sized(types.TimestampLTZ, 9)
	for range 500 {
		a, b, n := random(), random(), r.IntN(4000)-2000
		local := a.In(zone)
		year, month, day := local.Date()
		_, week := local.ISOWeek()
		moved := a.AddDate(0, n, 0)
		if moved.Day() != a.Day() { // it ran into the next month
			moved = moved.AddDate(0, 0, -moved.Day())
		}
		input := newTable([]types.Field{{Name: "a", Type: instant}, {Name: "b", Type: instant}}, types.InstantValue(a), types.InstantValue(b))
		for text, want := range map[string]string{
			"ARRAY[YEAR(a), WEEK(a), DAYOFYEAR(a), HOUR(a), MINUTE(a)]": fmt.Sprintf("[%d, %d, %d, %d, %d]", year, week, local.YearDay(), local.Hour(), local.Minute()),
			"DATE_FORMAT(a, 'EEE d MMMM yyyy hh:mm:ss.SSSSSS a')":       local.Format("'Mon 2 January 2006 03:04:05.000000 PM'"),
			"CAST(a AS DATE)":                                      local.Format(time.DateOnly),
			"CAST(FLOOR(a TO WEEK) AS TIMESTAMP)":                  stamp(time.Date(year, month, day-int(local.Weekday()), 0, 0, 0, 0, time.UTC)),
			"CAST(CEIL(a TO QUARTER) AS TIMESTAMP)":                stamp(time.Date(year, (month-1)/3*3+4, 1, 0, 0, 0, 0, time.UTC)),
			"EXTRACT(EPOCH FROM a)":                                fmt.Sprint(a.Unix()),
			"TIMESTAMPDIFF(MICROSECOND, a, b)":                     fmt.Sprint(b.Sub(a).Microseconds()),
			"TIMESTAMPDIFF(MINUTE, a, b)":                          fmt.Sprint(int64(b.Sub(a) / time.Minute)),
			fmt.Sprintf("a + INTERVAL '%d' MONTH", n):              stamp(moved),
			fmt.Sprintf("TIMESTAMPADD(NANOSECOND, %d, a)", 1234*n): stamp(a.Add(time.Duration(1234 * n))),
			fmt.Sprintf("TO_TIMESTAMP('%s', 'yyyyMMddHHmmssSSS')", a.Format("20060102150405")+fmt.Sprintf("%03d", a.Nanosecond()/1e6)): stamp(a.Truncate(time.Millisecond)),
		} {
			if _, got := input.answer(text, zone); got != want {
				t.Fatalf("%s of %v and %v is %s, want %s", text, a, b, got, want)
			}
		}
	}
}
