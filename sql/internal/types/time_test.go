package types

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	_ "time/tzdata" // so that the machine needs none
)

func TestTimestampsAgainstPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	first, last := time.Date(0, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	for range 10000 {
		instant := time.Unix(first+r.Int64N(last-first), pick(r, 0, r.Int64N(1000)*1e6, r.Int64N(1e9))).UTC()
		v, text := InstantValue(instant), instant.Format("2006-01-02 15:04:05.999999999")
		if got := string(AppendTimestamp(nil, v, ' ', 0)); got != text || !v.Time().Equal(instant) {
			t.Fatalf("%s is written as %s, and is the time %v", text, got, v.Time())
		}
		if got, rest, ok := CutTimestamp(text + "Z"); got != v || rest != "Z" || !ok {
			t.Fatalf("%s is read as %v, %q, %v", text, got.Time(), rest, ok)
		}
		digits := r.IntN(MaxTimeDigits + 1)
		want := instant.Format(strings.TrimSuffix("2006-01-02T15:04:05."+strings.Repeat("0", digits), "."))
		if got := string(AppendTimestamp(nil, v.Truncate(digits), 'T', digits)); got != want {
			t.Fatalf("%s with %d digits is %s, want %s", text, digits, got, want)
		}
	}
}

func TestTimestampsAsText(t *testing.T) {
	for text, want := range map[string]string{
		"2026-1-5": "2026-01-05 00:00:00", "2024-02-29T9:05": "2024-02-29 09:05:00",
		"": "", "26-01-05": "", "2026-02-29": "", "2026-13-01": "", "2026-00-10": "", "2026-01-00": "", "2026-01-05 ": "",
		"2026-01-05 24:00": "", "2026-01-05 10:60": "", "2026-01-05 10:00:60": "", "2026-01-05 10:00:00.": "",
	} {
		v, rest, ok := CutTimestamp(text)
		if ok != (want != "") || ok && v.Time().Format(time.DateTime)+rest != want {
			t.Errorf("%q gives %v, %q, %v; want %q", text, v.Time(), rest, ok, want)
		}
	}
}

func TestParseOffset(t *testing.T) {
	for text, want := range map[string]time.Duration{"Z": 0, "+01:00": time.Hour, "+0530": 330 * time.Minute, "-08": -8 * time.Hour, "-18:00": -18 * time.Hour} {
		if got, ok := ParseOffset(text); !ok || got != want.Milliseconds() {
			t.Errorf("%q gives %d, %v", text, got, ok)
		}
	}
	for _, text := range []string{"", "+", "+1", "01:00", "+01:", "+01:60", "+18:01", "+01:00x"} {
		if _, ok := ParseOffset(text); ok {
			t.Errorf("%q passed for an offset", text)
		}
	}
}

func TestInZone(t *testing.T) {
	for _, c := range []struct{ zone, wall, offset string }{
		{"Europe/Berlin", "2026-03-29T01:59:59", "+01:00"},
		{"Europe/Berlin", "2026-03-29T02:30:00", "+01:00"}, // skipped
		{"Europe/Berlin", "2026-03-29T03:00:00", "+02:00"},
		{"Europe/Berlin", "2026-10-25T02:30:00", "+02:00"}, // shown twice
		{"Europe/Berlin", "2026-10-25T03:00:00", "+01:00"},
		{"America/New_York", "2026-03-08T02:00:00", "-05:00"}, // skipped
		{"America/New_York", "2026-03-08T03:00:00", "-04:00"},
		{"America/New_York", "2026-11-01T01:59:59", "-04:00"}, // shown twice
		{"America/New_York", "2026-11-01T02:00:00", "-05:00"},
		{"Australia/Lord_Howe", "2026-04-05T01:45:00", "+11:00"}, // shown twice
		{"Pacific/Apia", "2011-12-30T23:00:00", "-10:00"},        // in a day that was skipped
		{"Pacific/Apia", "2011-12-31T00:00:00", "+14:00"},
	} {
		zone, err := time.LoadLocation(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		want, err := time.Parse(time.RFC3339, c.wall+".000000007"+c.offset)
		if err != nil {
			t.Fatal(err)
		}
		if got := InZone(WallValue(want), zone).Time(); !got.Equal(want) {
			t.Errorf("%s in %s is %v, want %v", c.wall, c.zone, got, want.UTC())
		}
	}
}
