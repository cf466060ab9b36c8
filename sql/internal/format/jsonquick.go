package format

import (
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// quickInteger reads one that cannot overflow. Its end is zero if there is none such.
func quickInteger(s string, i int) (n int64, end int) {
	sign := int64(1)
	if scan.At(s, i) == '-' {
		sign, i = -1, i+1
	}
	for end = i; uint(end) < uint(len(s)) && s[end]-'0' <= 9; end++ {
		n = 10*n + int64(s[end]-'0')
	}
	next := scan.At(s, end)
	if length := end - i; length == 0 || length > types.SmallDigits || length > 1 && s[i] == '0' || next == '.' || next == 'e' || next == 'E' {
		return 0, 0
	}
	return sign * n, end
}

// A day is a date's text, with what follows it, and when it begins.
type day struct {
	text  [len("2026-01-31T")]byte
	start int64
	known bool
}

func (d *day) learn(text string) bool {
	days, rest, ok := types.CutDate(text)
	d.start, d.known = days*types.Day, ok && (rest == " " || rest == "T")
	copy(d.text[:], text)
	return d.known
}

// quickTimestamp reads one from just inside its quotes. Its end is zero if it is not spelled as
// Flink writes it. The date is seldom other than the last one.
func (n *node) quickTimestamp(s string, i int) (v types.Value, end int) {
	const date, whole = len(day{}.text), len("2026-01-31T14:30:00")
	if len(s)-i <= whole {
		return v, 0
	}
	text, d := s[i:i+whole], &n.lastDay
	if (!d.known || text[:date] != string(d.text[:])) && !d.learn(text[:date]) {
		return v, 0
	}
	hour, minute, second := twoDigits(text[11], text[12]), twoDigits(text[14], text[15]), twoDigits(text[17], text[18])
	if hour > 23 || minute > 59 || second > 59 || text[13] != ':' || text[16] != ':' {
		return v, 0
	}
	nanos, end := quickFraction(s, i+whole)
	if n.t.Kind == types.TimestampLTZ {
		if scan.At(s, end) != 'Z' {
			return v, 0
		}
		end++
	}
	if scan.At(s, end) != '"' {
		return v, 0
	}
	v = types.Value{N: d.start + hour*types.Hour + minute*types.Minute + second*types.Second + nanos/1e6, Nanos: int32(nanos % 1e6)}
	if v.Nanos != 0 || n.t.Precision < 3 {
		v = v.Truncate(n.t.Precision)
	}
	return v, end + 1
}

// twoDigits returns 100 for anything else.
func twoDigits(tens, ones byte) int64 {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 100
	}
	return int64(10*(tens-'0') + (ones - '0'))
}

// quickFraction reads that of a second, if there is one.
func quickFraction(s string, i int) (nanos int64, end int) {
	if scan.At(s, i) != '.' || scan.At(s, i+1)-'0' > 9 {
		return 0, i
	}
	digits := 0
	for end = i + 1; digits < types.MaxTimeDigits && scan.At(s, end)-'0' <= 9; end++ {
		nanos, digits = 10*nanos+int64(s[end]-'0'), digits+1
	}
	return nanos * types.PowerOfTen(types.MaxTimeDigits-digits), end
}
