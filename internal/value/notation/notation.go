// Package notation reads numbers and dates as people write them in tables.
package notation

import (
	"errors"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A Notation is how a table writes what one cell alone leaves in doubt: 1,234
// and 01/02/2026. It is learned at the first such cell, from the rows around it.
type Notation struct {
	// Around yields the cells of the row that is being read, and of some that follow.
	Around iter.Seq[string]
	// Semicolons says that they part the cells.
	Semicolons bool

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

func (n *Notation) learn() {
	if n.learned {
		return
	}
	n.learned = true
	for cell := range n.Around {
		point, comma := pointNumber.MatchString(cell), commaNumber.MatchString(cell)
		n.decimalPoint = n.decimalPoint || point && !comma
		n.decimalComma = n.decimalComma || comma && !point
		if date := numericDate.FindStringSubmatch(cell); date != nil {
			n.dayFirst = n.dayFirst || pastDecember(date[1])
			n.monthFirst = n.monthFirst || pastDecember(date[3])
		}
	}
}

// Whole is Number for a column of whole numbers, where 1,234 is not in doubt and 1.000 may be.
func (n *Notation) Whole(cell string) (string, error) {
	plain, err := n.Number(cell)
	if !strings.ContainsAny(cell, ".,") || !doubtfulNumber.MatchString(cell) || n.decimalPoint || n.decimalComma {
		return plain, err
	}
	switch round := strings.HasSuffix(cell, "000"); {
	case round && n.Semicolons:
		return "", errDoubtfulNumber
	case !round && strings.Contains(cell, ","):
		return fromPointNumber.Replace(cell), nil
	}
	return plain, err
}

// Number rewrites a number as strconv reads it. Other text comes back
// unchanged, for strconv to refuse.
func (n *Notation) Number(cell string) (string, error) {
	if onlyOf(cell, "-.") { // the usual case, spared the patterns
		_, fraction, _ := strings.Cut(cell, ".")
		if len(fraction) < 3 || len(fraction) == 3 && n.learned && !n.decimalComma {
			return cell, nil
		}
	}
	cell = strings.Replace(cell, "−", "-", 1)
	point, comma := pointNumber.MatchString(cell), commaNumber.MatchString(cell)
	if point && comma && doubtfulNumber.MatchString(cell) {
		n.learn()
		switch {
		case n.decimalPoint != n.decimalComma:
			point = n.decimalPoint
		case n.decimalPoint: // the file has both
			return "", errDoubtfulNumber
		case strings.Contains(cell, "."):
		case n.Semicolons: // chosen where the comma is the decimal mark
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

// LooksNumeric reports whether a text is a number in any notation.
func LooksNumeric(text string) bool {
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

// A Time is in UTC unless its text had a zone.
type Time struct {
	time.Time
	// Zoned says that it had one, and ShortYear that it had no century.
	Zoned, ShortYear bool
}

func parse(layout, text string) (Time, error) {
	at, err := time.Parse(layout, text)
	return Time{at, strings.ContainsAny(layout, "ZUG"), !strings.Contains(layout, "2006")}, err
}

// Time reads a date with a time of day.
func (n *Notation) Time(text string) (Time, error) {
	text = strings.ToUpper(text)
	if date := numericDate.FindStringSubmatch(text); date != nil {
		day, month := date[1], date[3]
		if !pastDecember(day) && !pastDecember(month) && day != month && date[2] != "." {
			n.learn()
			if n.dayFirst == n.monthFirst {
				return Time{}, errDoubtfulDate
			}
			if n.monthFirst {
				day, month = month, day
			}
		} else if pastDecember(month) {
			day, month = month, day
		}
		text = day + "/" + month + "/" + date[4] + text[len(date[0]):]
	}
	if at, err := parse(n.timeLayout, text); err == nil && text != "" {
		return at, nil
	}
	for _, layout := range timeLayouts {
		if at, err := parse(layout, text); err == nil {
			n.timeLayout = layout
			return at, nil
		}
	}
	return Time{}, errNotTime
}
