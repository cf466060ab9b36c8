package scalar

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/weirstream/weir/sql/internal/scalar/datepattern"
	"github.com/weirstream/weir/sql/internal/types"
)

var timeTextRules = map[string]rule{
	"DATE_FORMAT":      dateFormat,
	"FROM_UNIXTIME":    taking(fromUnixTime, aNumber, optional(aText)),
	"UNIX_TIMESTAMP":   taking(unixTimestamp, optional(aText), optional(aText)),
	"TO_DATE":          taking(toDate, aText, optional(aText)),
	"TO_TIMESTAMP":     taking(toTimestamp, aText, optional(aText)),
	"TO_TIMESTAMP_LTZ": toInstant,
	"CONVERT_TZ":       taking(convertZone, aText, aText, aText),
}

var errBadEpochDigits = errors.New("the precision must be 0 for seconds, 3 for milliseconds, 6 or 9")

// Flink hands some functions' patterns to Java's DateTimeFormatter, and others' to its older SimpleDateFormat.

func modernPattern(text string) (*datepattern.Pattern, error) {
	return datepattern.Compile(text, datepattern.DateTimeFormatter)
}

func legacyPattern(text string) (*datepattern.Pattern, error) {
	return datepattern.Compile(text, datepattern.SimpleDateFormat)
}

// supply gives a call that has so many arguments one more.
func (c *call) supply(count int, text string) {
	if len(c.args) == count {
		c.args = append(c.args, textConstant(text))
	}
}

const usualPattern = "yyyy-MM-dd HH:mm:ss"

func formatted(p *datepattern.Pattern, t time.Time) value {
	var room [64]byte
	return textValue(string(p.Append(room[:0], t)))
}

func dateFormat(c *call) (*Expr, error) {
	err := c.take(parameter{name: "date, timestamp or text", takes: func(t *types.Type) bool { return isMoment(t) || t.IsText() }, usual: timestampType}, aText)
	if err != nil {
		return nil, err
	}
	t := c.args[0].Type
	if t.IsText() {
		return prepared(c, types.StringType, 1, legacyPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
			v, _, ok := types.CutTimestamp(strings.TrimSpace(o.text(0)))
			if !ok {
				return types.Null, nil
			}
			return formatted(p, v.Time()), nil
		})
	}
	zone := time.UTC
	if t.Kind == types.TimestampLTZ {
		zone = c.zone()
	}
	return prepared(c, types.StringType, 1, modernPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		v := o.values[0]
		v.N = millisOf(t, v)
		return formatted(p, v.Time().In(zone)), nil
	})
}

func fromUnixTime(c *call) (*Expr, error) {
	c.supply(1, usualPattern)
	c.failsIf(true)
	t, zone := c.args[0].Type, c.zone()
	return prepared(c, types.StringType, 1, legacyPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		v, ok := sinceEpoch(t, o.values[0], 0)
		if !ok {
			return types.Null, errOutOfTime
		}
		return formatted(p, v.Truncate(0).Time().In(zone)), nil
	})
}

// sinceEpoch returns the instant that a number stands for, if its unit is a second less so many digits.
func sinceEpoch(t *types.Type, v value, digits int) (value, bool) {
	scale := t.Scale
	if t.IsFloat() {
		if !isFinite(v.Float()) {
			return types.Null, false
		}
		v.N, scale = shortestDigits(v.Float())
	}
	scale += digits - 3
	v = dropDigits(v, max(scale, 0), downward)
	millis, ok := shifted(v, max(-scale, 0))
	return value{N: millis}, ok && millis >= firstMillis && millis <= lastMillis
}

// unixTimestamp gives the least BIGINT for text that it cannot read, as Flink's manual says.
func unixTimestamp(c *call) (*Expr, error) {
	if len(c.args) == 0 {
		c.traits = Volatile
		return c.strict(types.BigIntType, func(o *operands) (value, error) { return value{N: o.in.Step.Now() / types.Second}, nil }), nil
	}
	c.supply(1, usualPattern)
	zone := c.zone()
	return prepared(c, types.BigIntType, 1, legacyPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		wall, own, ok := p.Parse(o.text(0))
		if !ok {
			return value{N: math.MinInt64}, nil
		}
		return value{N: inZone(wall, own, zone).Time().Unix()}, nil
	})
}

// inZone places a wall clock's time in the zone that its text named, or else in another.
func inZone(wall time.Time, own, otherwise *time.Location) value {
	if own == nil {
		own = otherwise
	}
	return types.InZone(types.InstantValue(wall), own)
}

func toDate(c *call) (*Expr, error) {
	if len(c.args) == 1 {
		return c.unary(types.DateType, func(v value) (value, error) { return orNull(parseDate(strings.TrimSpace(v.S))), nil }), nil
	}
	fromWall := c.fromWall(types.DateType)
	return prepared(c, types.DateType, 1, legacyPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		wall, own, ok := p.Parse(o.text(0))
		if !ok {
			return types.Null, nil
		}
		return fromWall(inZone(wall, own, time.UTC)), nil
	})
}

// readTimestamp falls back on SQL's own form, whatever the pattern, as Flink does.
func readTimestamp(p *datepattern.Pattern, text string) (wall time.Time, own *time.Location, ok bool) {
	wall, own, ok = p.Parse(text)
	if ok {
		return wall, own, true
	}
	v, rest, ok := types.CutTimestamp(strings.TrimSpace(text))
	return v.Time(), nil, ok && rest == ""
}

func toTimestamp(c *call) (*Expr, error) {
	c.supply(1, usualPattern)
	return prepared(c, timestampType, 1, modernPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		wall, _, ok := readTimestamp(p, o.text(0))
		if !ok {
			return types.Null, nil
		}
		return value{N: wall.UnixMilli()}, nil
	})
}

func toInstant(c *call) (*Expr, error) {
	if c.fits(aNumber, optional(anInteger)) {
		return numberToInstant(c)
	}
	if !c.fits(aText, optional(aText), optional(aText)) {
		return nil, c.refuse("(number, [precision]) or (text, [pattern], [zone])")
	}
	c.supply(1, usualPattern)
	c.supply(2, "UTC")
	zoneOf, err := prepare(c, 2, datepattern.Zone)
	if err != nil {
		return nil, err
	}
	return prepared(c, instantType, 1, modernPattern, func(p *datepattern.Pattern, o *operands) (value, error) {
		zone, err := zoneOf(o.text(2))
		wall, own, ok := readTimestamp(p, o.text(0))
		if err != nil || !ok {
			return types.Null, err
		}
		return inZone(wall, own, zone).Truncate(3), nil
	})
}

// numberToInstant gives NULL outside the years 0 to 9999, as Flink does.
func numberToInstant(c *call) (*Expr, error) {
	valid := func(digits int64) bool { return digits >= 0 && digits <= types.MaxTimeDigits && digits%3 == 0 }
	t := c.args[0].Type
	digits, known := c.constant(1)
	if known && !valid(digits.N) {
		return nil, errBadEpochDigits
	}
	c.failsIf(len(c.args) == 2 && !known)
	return c.strict(instantType, func(o *operands) (value, error) {
		digits := o.integerOr(1, 3)
		if !valid(digits) {
			return types.Null, errBadEpochDigits
		}
		v, ok := sinceEpoch(t, o.values[0], int(digits))
		if !ok {
			return types.Null, nil
		}
		return v, nil
	}), nil
}

func convertZone(c *call) (*Expr, error) {
	zoneOf, err := prepare(c, 1, datepattern.Zone)
	if err != nil {
		return nil, err
	}
	return prepared(c, types.StringType, 2, datepattern.Zone, func(to *time.Location, o *operands) (value, error) {
		from, err := zoneOf(o.text(1))
		wall, _, ok := types.CutTimestamp(strings.TrimSpace(o.text(0)))
		if err != nil || !ok {
			return types.Null, err
		}
		return ownedText(appendText(nil, types.Sized(types.TimestampLTZ, 0), types.InZone(wall, from).Truncate(0), to)), nil
	})
}
