package types

import (
	"strings"
	"time"
)

// CutDate reads a date such as 2026-01-05 or 2026-1-5 from the start of a text.
func CutDate(text string) (days int64, rest string, ok bool) {
	s := digitScanner{text: text}
	year, month, day := s.number(4, 4), s.after('-'), s.after('-')
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	// A day that its month lacks would have moved on into the next.
	return date.Unix() / (Day / Second), s.text, !s.broken && month >= 1 && month <= 12 && date.Day() == day
}

// CutClock reads a time of day such as 14:30, 14:30:00 or 14:30:00.123456789.
func CutClock(text string) (v Value, rest string, ok bool) {
	s := digitScanner{text: text}
	hour, minute, second, nanos := s.number(1, 2), s.after(':'), 0, int64(0)
	if strings.HasPrefix(s.text, ":") {
		second = s.after(':')
		if fraction, found := strings.CutPrefix(s.text, "."); found {
			s.text = fraction
			nanos = int64(s.number(1, MaxTimeDigits))
			nanos *= powersOfTen[MaxTimeDigits-(len(fraction)-len(s.text))]
		}
	}
	v = Value{N: int64(hour*Hour+minute*Minute+second*Second) + nanos/1e6, Nanos: int32(nanos % 1e6)}
	return v, s.text, !s.broken && hour < 24 && minute < 60 && second < 60
}

// CutTimestamp reads a date and, if a space or a T follows, a time of day.
func CutTimestamp(text string) (v Value, rest string, ok bool) {
	days, rest, ok := CutDate(text)
	if ok && rest != "" && (rest[0] == ' ' || rest[0] == 'T') {
		v, rest, ok = CutClock(rest[1:])
	}
	v.N += days * Day
	return v, rest, ok
}

// ParseOffset reads Z, or an offset from UTC such as +01:00, +0100 or -08, as milliseconds.
func ParseOffset(text string) (offset int64, ok bool) {
	if text == "" || text[0] != '+' && text[0] != '-' {
		return 0, text == "Z"
	}
	s := digitScanner{text: text[1:]}
	hours, minutes := s.number(2, 2), 0
	if s.text != "" {
		s.text = strings.TrimPrefix(s.text, ":")
		minutes = s.number(2, 2)
	}
	offset = int64(hours*Hour + minutes*Minute)
	if text[0] == '-' {
		offset = -offset
	}
	return offset, !s.broken && s.text == "" && minutes < 60 && max(offset, -offset) <= 18*Hour
}

// InZone returns the instant at which a zone's clocks show a TIMESTAMP. As in Java, a time that
// they show twice is the earlier, and one that they skip is moved on by the gap.
func InZone(wall Value, zone *time.Location) Value {
	offsetAt := func(instant int64) int64 {
		_, seconds := time.UnixMilli(instant).In(zone).Zone()
		return int64(seconds) * Second
	}
	offset, after := offsetAt(wall.N-Day), offsetAt(wall.N+Day)
	if offset != after && offsetAt(wall.N-offset) != offset && offsetAt(wall.N-after) == after {
		offset = after
	}
	wall.N -= offset
	return wall
}

type digitScanner struct {
	text   string
	broken bool
}

func (s *digitScanner) number(least, most int) (n int) {
	i := 0
	for ; i < most && i < len(s.text) && s.text[i]-'0' <= 9; i++ {
		n = 10*n + int(s.text[i]-'0')
	}
	s.text, s.broken = s.text[i:], s.broken || i < least
	return n
}

// after reads a separator, and one or two digits.
func (s *digitScanner) after(separator byte) int {
	if s.text == "" || s.text[0] != separator {
		s.broken = true
		return 0
	}
	s.text = s.text[1:]
	return s.number(1, 2)
}
