package cdc

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// A counter is a logical type that counts a unit of time.
type counter struct {
	kind  kind
	unit  time.Duration
	spell func(n int64, unit time.Duration) string
}

var counters = map[string]counter{
	Date:           {kindInstant, day, spellDate},
	Timestamp:      {kindInstant, time.Millisecond, spellTimestamp},
	MicroTimestamp: {kindInstant, time.Microsecond, spellTimestamp},
	NanoTimestamp:  {kindInstant, time.Nanosecond, spellTimestamp},
	Time:           {kindSpan, time.Millisecond, spellClock},
	MicroTime:      {kindSpan, time.Microsecond, spellClock},
	nanoTime:       {kindSpan, time.Nanosecond, spellClock},

	"io.debezium.time.MicroDuration": {kindSpan, time.Microsecond, spellInterval},
	"io.debezium.time.NanoDuration":  {kindSpan, time.Nanosecond, spellInterval},

	"org.apache.kafka.connect.data.Date":      {kindInstant, day, spellDate},
	"org.apache.kafka.connect.data.Timestamp": {kindInstant, time.Millisecond, spellTimestamp},
	"org.apache.kafka.connect.data.Time":      {kindSpan, time.Millisecond, spellClock},
}

func (c counter) datumOf(number string) (datum, error) {
	whole, err := datum{kindUnsureNumber, number}.whole()
	n, overflow := strconv.ParseInt(whole, 10, 64)
	if err != nil || overflow != nil {
		return datum{}, fmt.Errorf("%.40s is not a count of time", number)
	}
	return datum{c.kind, c.spell(n, c.unit)}, nil
}

// Debezium gives PostgreSQL's infinities as counts that no date or timestamp has.
const (
	firstDay, lastDay           = -2440588, 2145042905
	beforeAllTime, afterAllTime = -9223372036832400000, 9223372036825200000
)

// isoInfinities are the same, as time.precision.mode=isostring spells them.
var isoInfinities = map[string]string{
	"-5877611-06-22Z": "-infinity", "-292275055-05-16T23:00:00Z": "-infinity",
	"+5877611-06-21Z": "infinity", "+292278994-08-16T23:00:00Z": "infinity",
}

func spellDate(days int64, _ time.Duration) string {
	switch {
	case days < firstDay:
		return "-infinity"
	case days > lastDay:
		return "infinity"
	}
	return spellInstant(time.Unix(days*int64(day/time.Second), 0), time.DateOnly)
}

func spellTimestamp(n int64, unit time.Duration) string {
	switch {
	case n <= beforeAllTime:
		return "-infinity"
	case n >= afterAllTime:
		return "infinity"
	}
	perSecond := int64(time.Second / unit)
	return spellInstant(time.Unix(n/perSecond, n%perSecond*int64(unit)), time.RFC3339Nano)
}

func spellInstant(t time.Time, layout string) string {
	if t.UTC().Year() > 9999 {
		layout = "+" + layout
	}
	return t.UTC().Format(layout)
}

// spellClock allows for MySQL, whose times may be negative or longer than a day.
func spellClock(n int64, unit time.Duration) string {
	sign, seconds, fraction := splitSeconds(n, unit)
	return fmt.Sprintf("%s%02d:%02d:%02d%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction)
}

func spellInterval(n int64, unit time.Duration) string {
	sign, seconds, fraction := splitSeconds(n, unit)
	return fmt.Sprintf("PT%s%d%sS", sign, seconds, fraction)
}

func splitSeconds(n int64, unit time.Duration) (sign string, seconds uint64, fraction string) {
	size, perSecond := uint64(n), uint64(time.Second/unit)
	if n < 0 {
		sign, size = "-", -size
	}
	return sign, size / perSecond, strings.TrimRight(fmt.Sprintf(".%09d", size%perSecond*uint64(unit)), ".0")
}

// datumOfNamedString drops the Z that Debezium adds to a date or a time that has no zone.
func datumOfNamedString(text, logicalType string) datum {
	switch strings.TrimPrefix(logicalType, "io.debezium.time.") {
	case "IsoDate":
		return datum{kindInstant, cmp.Or(isoInfinities[text], strings.TrimSuffix(text, "Z"))}
	case "IsoTimestamp", "ZonedTimestamp":
		return datum{kindInstant, cmp.Or(isoInfinities[text], text)}
	case "IsoTime":
		return datum{kindSpan, strings.TrimSuffix(text, "Z")}
	case "ZonedTime", "Interval":
		return datum{kindSpan, text}
	}
	return datum{kindText, text}
}

var (
	subNanosecond  = regexp.MustCompile(`[.,]\d{10}`)
	clockSyntax    = regexp.MustCompile(`^(-?)(\d{2,20}):([0-5]\d)(?::([0-5]\d(?:\.\d{1,9})?))?Z?$`)
	intervalSyntax = regexp.MustCompile(`^P(?:0Y)?(?:0M)?(?:(-?\d{1,20})D)?T(?:(-?\d{1,20})H)?(?:(-?\d{1,20})M)?(?:(-?\d{1,20}(?:\.\d{1,9})?)S)?$`)
)

// instant refuses years that have no four digits, since a row is stored as JSON.
func (d datum) instant() (time.Time, error) {
	switch {
	case d.kind == kindNumber, d.kind == kindUnsureNumber:
		return time.Time{}, errors.New("it is a number, and no schema gives its unit: tag the field `debezium:\"days\"` for a date, " +
			"`debezium:\"millis\"` for a timestamp with up to 3 digits of a second, or `debezium:\"micros\"` or `debezium:\"nanos\"`")
	case d.kind != kindInstant && !d.isString():
		return time.Time{}, d.misfit()
	}
	text := d.text
	if date := strings.TrimSuffix(text, "Z"); len(date) == len(time.DateOnly) {
		text = date + "T00:00:00Z"
	}
	t, err := time.Parse(time.RFC3339Nano, text)
	t = t.UTC()
	tooFine := len(text) > len("2006-01-02T15:04:05.999999999Z") && subNanosecond.MatchString(text)
	if err != nil || tooFine || t.Year() < 0 || t.Year() > 9999 {
		return time.Time{}, fmt.Errorf("%.40q is not a date or a timestamp of the years 0 to 9999: read it into a string", d.text)
	}
	return t, nil
}

// duration takes a day for 24 hours. A month has no length.
func (d datum) duration() (time.Duration, error) {
	switch {
	case d.kind == kindNumber, d.kind == kindUnsureNumber:
		return 0, errors.New("it is a number, and no schema gives its unit: tag the field `debezium:\"millis\"` for a time " +
			"with up to 3 digits of a second, or `debezium:\"micros\"` or `debezium:\"nanos\"`")
	case d.kind != kindSpan && !d.isString():
		return 0, d.misfit()
	}
	var counts []string // of days, hours, minutes and seconds
	if m := clockSyntax.FindStringSubmatch(d.text); m != nil {
		counts = []string{"", m[1] + m[2], m[1] + m[3], m[1] + cmp.Or(m[4], "0")}
	} else if m := intervalSyntax.FindStringSubmatch(d.text); m != nil {
		counts = m[1:]
	} else {
		return 0, fmt.Errorf("%.40q is not a time of day, or an interval with no months: read it into a string", d.text)
	}
	var total big.Rat
	for i, unit := range []time.Duration{day, time.Hour, time.Minute, time.Second} {
		if count, ok := new(big.Rat).SetString(counts[i]); ok {
			total.Add(&total, count.Mul(count, big.NewRat(int64(unit), 1)))
		}
	}
	if !total.Num().IsInt64() {
		return 0, fmt.Errorf("%.40q is more than 292 years: read it into a string", d.text)
	}
	return time.Duration(total.Num().Int64()), nil
}
