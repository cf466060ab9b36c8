package datepattern

import (
	"strconv"
	"strings"
	"time"
)

// Parse returns what a clock shows, as a time in UTC, and the zone if the text names one. Missing fields
// are those of the start of 1970. A date that does not exist is not read, where Java would move it.
func (p *Pattern) Parse(text string) (wall time.Time, zone *time.Location, ok bool) {
	r := reader{rest: text, lenient: p.dialect == SimpleDateFormat, year: 1970, month: 1, day: 1, yearDay: -1}
	if !r.read(p.parts) || r.rest != "" && !r.lenient {
		return time.Time{}, nil, false
	}
	if r.afternoon && r.hour < 12 {
		r.hour += 12
	}
	wall = time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nanos, time.UTC)
	ok = r.year <= 9999 && int(wall.Month()) == r.month && wall.Day() == r.day && r.hour < 24 && r.minute < 60 && r.second < 60 && r.nanos < 1e9
	if r.yearDay >= 0 {
		wall = wall.AddDate(0, 0, r.yearDay-wall.YearDay())
	}
	return wall, r.zone, ok && wall.Year() == r.year
}

type reader struct {
	rest                                                   string
	lenient, afternoon                                     bool
	year, month, day, yearDay, hour, minute, second, nanos int
	zone                                                   *time.Location
}

func (r *reader) read(parts []part) bool {
	for i := range parts {
		ok := true
		switch p := &parts[i]; {
		case p.section != nil:
			attempt := *r
			if attempt.read(p.section) {
				*r = attempt
			}
		case p.letter == 0:
			r.rest, ok = strings.CutPrefix(r.rest, p.text)
		case p.isNumber():
			ok = r.number(p, parts[i+1:])
		default:
			ok = r.name(p)
		}
		if !ok {
			return false
		}
	}
	return true
}

// digits takes a field's, and leaves those of any numbers that follow it with nothing between.
func (r *reader) digits(p *part, following []part) (string, bool) {
	if r.lenient {
		r.rest = strings.TrimLeft(r.rest, " \t")
	}
	const most = 9
	width, reserved := len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789")), 0
	for i := 0; i < len(following) && following[i].isNumber(); i++ {
		reserved += following[i].count
	}
	switch fixed := p.count > 1 || p.letter == 'S'; {
	case r.lenient && reserved == 0:
	case r.lenient, fixed:
		if width < p.count {
			return "", false
		}
		width = p.count
	default:
		width -= reserved
	}
	if width < 1 || width > most {
		return "", false
	}
	digits := r.rest[:width]
	r.rest = r.rest[width:]
	return digits, true
}

func (r *reader) number(p *part, following []part) bool {
	digits, ok := r.digits(p, following)
	if !ok {
		return false
	}
	n, _ := strconv.Atoi(digits)
	switch p.letter {
	case 'y', 'u', 'Y':
		r.year = r.fullYear(n, p.count == 2 && len(digits) == 2)
	case 'M', 'L':
		r.month = n
	case 'D':
		r.yearDay = n
	case 'd':
		r.day = n
	case 'H', 'K':
		r.hour = n
	case 'k':
		r.hour, ok = n%24, n <= 24
	case 'h':
		r.hour = n
		if n == 12 {
			r.hour = 0
		}
	case 'm':
		r.minute = n
	case 's':
		r.second = n
	case 'S':
		r.nanos = n * tenTo[9-len(digits)]
	case 'n':
		r.nanos = n
	}
	return ok
}

// fullYear has a fixed century where the older dialect's moves with today's date, so that a replay reads the same.
func (r *reader) fullYear(n int, short bool) int {
	switch {
	case !short:
		return n
	case r.lenient && n >= 50:
		return 1900 + n
	}
	return 2000 + n
}

func (r *reader) name(p *part) (ok bool) {
	var index int
	switch p.letter {
	case 'G':
		ok = r.word("AD")
	case 'Q', 'q':
		_, ok = r.oneOf(4, func(i int) string { return "Q" + strconv.Itoa(i+1) })
	case 'M', 'L':
		index, ok = r.oneOf(12, func(i int) string { return time.Month(i + 1).String() })
		r.month = index + 1
	case 'E', 'e', 'c':
		_, ok = r.oneOf(7, func(i int) string { return time.Weekday(i).String() })
	case 'a':
		index, ok = r.oneOf(2, func(i int) string { return halvesOfDay[i] })
		r.afternoon = index == 1
	default:
		ok = r.readZone()
	}
	return ok
}

// oneOf reads a name, or its first three letters.
func (r *reader) oneOf(count int, name func(int) string) (int, bool) {
	for i := range count {
		if full := name(i); r.word(full) || r.word(full[:min(len(full), 3)]) {
			return i, true
		}
	}
	return 0, false
}

func (r *reader) word(word string) bool {
	if len(r.rest) < len(word) || !strings.EqualFold(r.rest[:len(word)], word) {
		return false
	}
	r.rest = r.rest[len(word):]
	return true
}

func (r *reader) readZone() bool {
	rest := strings.TrimLeftFunc(r.rest, func(c rune) bool {
		return c|0x20 >= 'a' && c|0x20 <= 'z' || strings.ContainsRune("0123456789+-:/_", c)
	})
	zone, err := Zone(r.rest[:len(r.rest)-len(rest)])
	r.rest, r.zone = rest, zone
	return err == nil
}
