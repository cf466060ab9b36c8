package feed

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A notation is how a table writes what one cell alone leaves in doubt: 1,234
// and 01/02/2026. It is learned at the first such cell, from the rows around it.
type notation struct {
	learned                    bool
	decimalPoint, decimalComma bool
	dayFirst, monthFirst       bool
	timeLayout                 string // the last that fitted
}

var (
	errDoubtfulNumber = errors.New("could hold a decimal mark or a thousands separator: write the numbers as 1234.5")
	errDoubtfulDate   = errors.New("could have the day or the month first: write the dates as 2026-01-31")
	errNotTime        = errors.New("is not a time such as 2026-01-31T09:00:00Z")

	doubtfulNumber = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	pointNumber    = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([, '’\x{a0}\x{202f}]\d{3})+)(\.\d*)?([eE][-+]?\d+)?$`)
	commaNumber    = regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}([. '’\x{a0}\x{202f}]\d{3})+)(,\d*)?([eE][-+]?\d+)?$`)
	numericDate    = regexp.MustCompile(`^(\d\d?)([-/.])(\d\d?)[-/.](\d{4}|\d\d)\b`)

	fromPointNumber = strings.NewReplacer(",", "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "")
	swapMarks       = strings.NewReplacer(",", ".", ".", ",")
)

func (t *table) learn(current []string) *notation {
	n := &t.notation
	if n.learned {
		return n
	}
	n.learned = true
	n.study(current, t.places)
	for l := range t.file.lines.upcoming {
		if cells, err := splitCells(nil, string(l.text), t.separator); err == nil {
			n.study(cells, t.places)
		}
	}
	return n
}

func (n *notation) study(cells []string, places []int) {
	for _, place := range places {
		if place >= len(cells) {
			continue
		}
		point, comma := pointNumber.MatchString(cells[place]), commaNumber.MatchString(cells[place])
		n.decimalPoint = n.decimalPoint || point && !comma
		n.decimalComma = n.decimalComma || comma && !point
		if date := numericDate.FindStringSubmatch(cells[place]); date != nil {
			n.dayFirst = n.dayFirst || pastDecember(date[1])
			n.monthFirst = n.monthFirst || pastDecember(date[3])
		}
	}
}

// plainNumber rewrites a number as strconv reads it. Other text comes back
// unchanged, for strconv to refuse.
func (t *table) plainNumber(cell string, row []string) (string, error) {
	if onlyOf(cell, "-.") { // the usual case, spared the patterns
		_, fraction, _ := strings.Cut(cell, ".")
		if len(fraction) < 3 || len(fraction) == 3 && t.notation.learned && !t.notation.decimalComma {
			return cell, nil
		}
	}
	cell = strings.Replace(cell, "−", "-", 1)
	point, comma := pointNumber.MatchString(cell), commaNumber.MatchString(cell)
	if point && comma && doubtfulNumber.MatchString(cell) {
		switch n := t.learn(row); {
		case n.decimalPoint != n.decimalComma:
			point = n.decimalPoint
		case n.decimalPoint: // the file has both
			return "", errDoubtfulNumber
		case strings.Contains(cell, "."):
		case t.separator == ';': // chosen where the comma is the decimal mark
			point = false
		default:
			return "", errDoubtfulNumber
		}
	}
	switch {
	case point:
		return fromPointNumber.Replace(cell), nil
	case comma:
		return fromPointNumber.Replace(swapMarks.Replace(cell)), nil
	}
	return cell, nil
}

// onlyOf reports whether text has nothing but digits and the given marks.
func onlyOf(text, marks string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return (c < '0' || c > '9') && !strings.ContainsRune(marks, c) })
}

func looksNumeric(text string) bool {
	return onlyOf(text, "") || pointNumber.MatchString(text) || commaNumber.MatchString(text)
}

func pastDecember(digits string) bool {
	n, _ := strconv.Atoi(digits)
	return n > 12
}

// timeLayouts has every date with every clock. Parsing also takes a fraction
// after the seconds, and month names in any case.
var timeLayouts = func() (layouts []string) {
	for _, date := range []string{
		"2006-1-2T", "2006-1-2 ", "2006/1/2 ", "20060102 ", "2/1/2006 ", "2/1/06 ",
		"2-Jan-2006 ", "2-Jan-06 ", "2 Jan 2006 ", "2 January 2006 ", "Jan 2, 2006 ", "January 2, 2006 ",
	} {
		for _, clock := range []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM"} {
			for _, zone := range []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT"} {
				layouts = append(layouts, date+clock+zone)
			}
		}
	}
	return layouts
}()

func (t *table) parseTime(text string, row []string) (time.Time, error) {
	text = strings.ToUpper(text)
	if date := numericDate.FindStringSubmatch(text); date != nil {
		day, month := date[1], date[3]
		if !pastDecember(day) && !pastDecember(month) && day != month && date[2] != "." {
			n := t.learn(row)
			if n.dayFirst == n.monthFirst {
				return time.Time{}, errDoubtfulDate
			}
			if n.monthFirst {
				day, month = month, day
			}
		} else if pastDecember(month) {
			day, month = month, day
		}
		text = day + "/" + month + "/" + date[4] + text[len(date[0]):]
	}
	if at, err := time.Parse(t.notation.timeLayout, text); err == nil && text != "" {
		return at.UTC(), nil
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			t.notation.timeLayout = layout
			return at.UTC(), nil
		}
	}
	return time.Time{}, errNotTime
}
