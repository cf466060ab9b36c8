package file

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/delimited"
	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

var (
	errScientific = errors.New("it may have lost digits: save the column as whole numbers, and not in scientific notation")
	errShortYear  = errors.New("its year has no century: write the dates as 2026-01-31")

	booleans = map[string]string{"yes": "true", "y": "true", "t": "true", "1": "true", "no": "false", "n": "false", "f": "false", "0": "false"}

	compactDate = regexp.MustCompile(`^(\d{4})(\d\d)(\d\d)(?:[T ]?(\d\d)(\d\d)(\d\d(?:\.\d+)?)(Z|[-+][\d:]+)?)?$`)
	dottedDate  = regexp.MustCompile(`^(\d{4})\.(\d\d?)\.(\d\d?)\b`)
	digitsOnly  = regexp.MustCompile(`^-?[\d.]+$`)
)

// isNull takes the words that databases export for NULL only where they could be no value.
func isNull(t *types.Type, cell delimited.Cell) bool {
	if t.IsText() || t.IsBytes() {
		return cell == delimited.Cell{}
	}
	text := strings.TrimSpace(cell.Text)
	return text == "" || text == `\N` || strings.EqualFold(text, "null")
}

func hasDate(t *types.Type) bool { return t.Kind == types.Date || t.IsTimestamp() }

// parser rewrites a cell as the format json would spell it, and reads that.
func (c *CSV) parser(t *types.Type) format.Parser {
	parse := format.NewParser(t, c.zone)
	var respell func(cell string) (string, error)
	switch {
	case t.Kind == types.Boolean:
		respell = respellBoolean
	case t.IsInteger():
		respell = c.respellWhole
	case t.IsNumber():
		respell = c.respellNumber
	case t.Kind == types.Time:
		respell = c.respellClock
	case hasDate(t):
		respell = c.respellDate
	default:
		return func(cell string) (types.Value, error) {
			v, err := parse(cell)
			if errors.Is(err, scan.ErrNotText) {
				err = fmt.Errorf("%w: name the file's encoding with --encoding", err)
			}
			return v, err
		}
	}
	return func(cell string) (types.Value, error) {
		plain, err := respell(strings.TrimSpace(cell))
		if err != nil {
			return types.Null, format.Misfit(t, cell, err)
		}
		return parse(plain)
	}
}

// doubted makes a sentence of one of package notation's errors.
func doubted(plain string, err error) (string, error) {
	if err != nil {
		return "", fmt.Errorf("it %w", err)
	}
	return plain, nil
}

func respellBoolean(cell string) (string, error) {
	if word, ok := booleans[strings.ToLower(cell)]; ok {
		return word, nil
	}
	return cell, nil
}

func (c *CSV) respellWhole(cell string) (string, error) {
	if strings.Contains(cell, "E+") || strings.Contains(cell, "e+") {
		return "", errScientific
	}
	return doubted(c.numbers.Whole(cell))
}

func (c *CSV) respellNumber(cell string) (string, error) { return doubted(c.numbers.Number(cell)) }

func (c *CSV) respellClock(cell string) (string, error) {
	if _, rest, ok := types.CutClock(cell); ok && rest == "" {
		return cell, nil
	}
	if at, err := c.dates.Time("2000-01-01 " + cell); err == nil && !at.Zoned {
		return at.Format("15:04:05.999999999"), nil
	}
	return cell, nil
}

// respellDate never takes digits for a count of time, as nothing says of which unit.
func (c *CSV) respellDate(cell string) (string, error) {
	if _, rest, ok := types.CutTimestamp(cell); ok && (rest == "" || rest == "Z") {
		return cell, nil
	}
	switch m := compactDate.FindStringSubmatch(cell); {
	case m != nil && m[4] == "":
		return m[1] + "-" + m[2] + "-" + m[3], nil
	case m != nil:
		return m[1] + "-" + m[2] + "-" + m[3] + " " + m[4] + ":" + m[5] + ":" + m[6] + m[7], nil
	case digitsOnly.MatchString(cell) && strings.Count(cell, ".") < 2:
		return "", format.ErrNoUnit
	}
	cell = dottedDate.ReplaceAllString(cell, "$1-$2-$3")
	if !strings.Contains(cell, ":") {
		cell += " 00:00"
	}
	at, err := c.dates.Time(cell)
	switch {
	case err != nil:
		return doubted("", err)
	case at.ShortYear:
		return "", errShortYear
	case at.Zoned:
		return at.Format("2006-01-02 15:04:05.999999999Z07:00"), nil
	}
	return at.Format("2006-01-02 15:04:05.999999999"), nil
}
