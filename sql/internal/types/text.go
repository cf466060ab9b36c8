package types

import (
	"bytes"
	"math"
	"strconv"
)

// AppendFloat writes a FLOAT or a DOUBLE as Java does, and so as Flink: with the fewest digits
// that read back, a point always, and an exponent outside 0.001 to 10,000,000.
func (t *Type) AppendFloat(dst []byte, v Value) []byte {
	f, size := v.Float(), 64
	if t.Kind == Float {
		size = 32
	}
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs == 0, abs >= 1e-3 && abs < 1e7:
		return withPoint(strconv.AppendFloat(dst, f, 'f', -1, size), len(dst))
	}
	text := strconv.AppendFloat(nil, f, 'e', -1, size)
	if bytes.IndexByte(text, '.') < 0 { // Java has the nearest two digits, so the least double is 4.9E-324
		text = strconv.AppendFloat(text[:0], f, 'e', 1, size)
	}
	digits, exponent, _ := bytes.Cut(text, []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	return strconv.AppendInt(append(append(dst, digits...), 'E'), int64(power), 10)
}

func withPoint(text []byte, from int) []byte {
	if bytes.IndexByte(text[from:], '.') < 0 {
		return append(text, ".0"...)
	}
	return text
}

// AppendDate writes the date that many days after 1970, as in 2026-01-05.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Value{N: days * Day}.Time().Date()
	if year < 0 {
		dst, year = append(dst, '-'), -year
	}
	dst = append(appendPadded(dst, int64(year), 4), '-')
	return appendPadded(append(appendPadded(dst, int64(month), 2), '-'), int64(day), 2)
}

// AppendClock writes a TIME, or a timestamp's time of day, as in 14:30:00.123. The fraction has
// at least so many digits, and more if those are not zero.
func AppendClock(dst []byte, v Value, digits int) []byte {
	ofDay := v.N - Floor(v.N, Day)
	dst = append(appendPadded(dst, ofDay/Hour, 2), ':')
	dst = append(appendPadded(dst, ofDay%Hour/Minute, 2), ':')
	dst = appendPadded(dst, ofDay%Minute/Second, 2)
	fraction, shown := ofDay%Second*1e6+int64(v.Nanos), MaxTimeDigits
	if v.Nanos == 0 && digits <= 3 {
		fraction, shown = ofDay%Second, 3
	}
	for shown > digits && fraction%10 == 0 {
		fraction, shown = fraction/10, shown-1
	}
	if shown == 0 {
		return dst
	}
	return appendPadded(append(dst, '.'), fraction, shown)
}

// AppendTimestamp writes a date, a separator and the time of day, as AppendClock does.
func AppendTimestamp(dst []byte, v Value, separator byte, digits int) []byte {
	return AppendClock(append(AppendDate(dst, Floor(v.N, Day)/Day), separator), v, digits)
}

func appendPadded(dst []byte, n int64, width int) []byte {
	if width == 2 && n < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	for ; width > 1 && n < powersOfTen[width-1]; width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}
