package datepattern

import (
	"strconv"
	"time"
)

// Append writes a time, as its own zone's clocks show it.
func (p *Pattern) Append(dst []byte, t time.Time) []byte {
	m := moment{time: t}
	m.year, m.month, m.day = t.Date()
	m.hour, m.minute, m.second = t.Clock()
	return m.append(dst, p.parts)
}

type moment struct {
	time                            time.Time
	month                           time.Month
	year, day, hour, minute, second int
}

func (m *moment) append(dst []byte, parts []part) []byte {
	for i := range parts {
		switch p := &parts[i]; {
		case p.section != nil:
			dst = m.append(dst, p.section)
		case p.letter == 0:
			dst = append(dst, p.text...)
		case p.isNumber():
			dst = appendNumber(dst, m.number(p), p.count)
		default:
			dst = m.appendName(dst, p)
		}
	}
	return dst
}

func (m *moment) number(p *part) int {
	switch p.letter {
	case 'y', 'u', 'Y':
		year := m.year
		if p.letter == 'Y' {
			year = m.saturday().Year()
		}
		if p.count == 2 {
			return year % 100
		}
		return year
	case 'Q', 'q':
		return (int(m.month) + 2) / 3
	case 'M', 'L':
		return int(m.month)
	case 'w':
		return (m.saturday().YearDay() + 6) / 7
	case 'W':
		return (m.day + 12 - int(m.time.Weekday())) / 7
	case 'D':
		return m.time.YearDay()
	case 'd':
		return m.day
	case 'e', 'c':
		return int(m.time.Weekday()) + 1
	case isoWeekday:
		return (int(m.time.Weekday())+6)%7 + 1
	case 'H':
		return m.hour
	case 'k':
		return (m.hour+23)%24 + 1
	case 'K':
		return m.hour % 12
	case 'h':
		return (m.hour+11)%12 + 1
	case 'm':
		return m.minute
	case 's':
		return m.second
	case 'S':
		return m.time.Nanosecond() / tenTo[9-p.count]
	default:
		return m.time.Nanosecond()
	}
}

var tenTo = [...]int{1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9}

// saturday ends the week. In America, a year's first week is the one with its first day.
func (m *moment) saturday() time.Time {
	return time.Date(m.year, m.month, m.day+int(time.Saturday-m.time.Weekday()), 0, 0, 0, 0, time.UTC)
}

func (m *moment) appendName(dst []byte, p *part) []byte {
	abbreviation, offset := m.time.Zone()
	switch p.letter {
	case 'G':
		return append(dst, "AD"...)
	case 'Q', 'q':
		return appendNumber(append(dst, 'Q'), m.number(p), 1)
	case 'M', 'L':
		return append(dst, shortened(m.month.String(), p.count)...)
	case 'E', 'e', 'c':
		return append(dst, shortened(m.time.Weekday().String(), p.count)...)
	case 'a':
		return append(dst, halvesOfDay[m.hour/12]...)
	case 'V':
		return append(dst, m.time.Location().String()...)
	case 'z':
		return append(dst, abbreviation...)
	default:
		return appendOffset(dst, p, offset/60)
	}
}

var halvesOfDay = []string{"AM", "PM"}

func shortened(name string, count int) string {
	switch count {
	case 4:
		return name
	case 5:
		return name[:1]
	}
	return name[:3]
}

func appendOffset(dst []byte, p *part, minutes int) []byte {
	if minutes == 0 && (p.letter == 'X' || p.count == 5) {
		return append(dst, 'Z')
	}
	sign := byte('+')
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	dst = appendNumber(append(dst, sign), minutes/60, 2)
	switch {
	case p.letter != 'Z' && p.count == 1 && minutes%60 == 0:
		return dst
	case p.letter != 'Z' && p.count == 3, p.count == 5:
		dst = append(dst, ':')
	}
	return appendNumber(dst, minutes%60, 2)
}

func appendNumber(dst []byte, n, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	if width == 2 && n < 100 {
		return append(dst, byte('0'+n/10), byte('0'+n%10))
	}
	for ; width > 1 && (width > len(tenTo) || n < tenTo[width-1]); width-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}
