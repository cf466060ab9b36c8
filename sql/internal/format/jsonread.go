package format

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// Reading JSON is most of the work of most queries, so a record is passed over once, and
// nothing is built from it but the values that are wanted.
//
// The row type becomes a tree of members, each of which knows its slot among the results or
// that it has none. A topic's records nearly all have their fields in one order, whatever the
// table's is. So each member remembers which came after it, and a name is usually one comparison
// with text that is known to be JSON, in place of a scan and a lookup. That is why a reader is
// for one goroutine.
//
// Integers, text and timestamps have a quick way for their usual spelling. It decides nothing:
// at anything else it gives up, and the value is read again by the way that knows every spelling
// and every error. What is not wanted is checked as JSON, and not against its type.
//
// Methods return offsets as those of package scan do.
type jsonReader struct {
	zone  *time.Location
	root  *object
	paths int
	// err is set while scan.Stop is on its way up.
	err error
}

var errMissing = errors.New("it is missing, and 'fail-on-missing-field' is set")

func (r *jsonReader) Read(src []byte, into []types.Value) error {
	s := types.Borrow(src)
	SetNull(into[:r.paths])
	i := scan.Space(s, 0)
	if scan.At(s, i) != '{' {
		return r.notObject(s, i)
	}
	return r.verdict(s, r.object(r.root, s, i, into))
}

func (r *jsonReader) notObject(s string, i int) error {
	err := r.verdict(s, scan.Value(s, i))
	switch {
	case err != nil:
		return err
	case s[i] == '[':
		return ErrSeveral
	}
	return fmt.Errorf("the record is %.40q, and not a JSON object", s)
}

// verdict takes the end of what should be the whole text.
func (r *jsonReader) verdict(s string, end int) (err error) {
	switch end = scan.End(s, end); {
	case end == scan.Stop:
		err, r.err = r.err, nil
	case end < 0:
		err = scan.Error(s, end)
	}
	return err
}

func (r *jsonReader) stop(err error) int {
	r.err = err
	return scan.Stop
}

func (r *jsonReader) object(o *object, s string, i int, into []types.Value) int {
	o.visits++
	i = scan.Space(s, i+1)
	if scan.At(s, i) == '}' {
		return r.close(o, i)
	}
	for expected := &o.first; ; {
		m := *expected
		if m != nil && strings.HasPrefix(s[i:], m.prefix) {
			i = scan.Space(s, i+len(m.prefix))
		} else {
			m, i = o.lookUp(s, i)
			if m != nil {
				*expected = m
			}
		}
		switch {
		case m != nil:
			i, expected = r.member(m, o.visits, s, i, into), &m.next
		case i >= 0:
			i = scan.Value(s, i)
		}
		switch i = scan.Space(s, i); {
		case scan.At(s, i) == ',':
			i = scan.Space(s, i+1)
		case scan.At(s, i) == '}':
			return r.close(o, i)
		case i < 0:
			return i
		default:
			return scan.Fail(i)
		}
	}
}

// lookUp reads a name, and returns where its value begins. The member is nil if there is none.
func (o *object) lookUp(s string, i int) (*member, int) {
	quoted, i := scan.Name(s, i)
	if i < 0 {
		return nil, i
	}
	name, err := scan.Unquote(quoted)
	if err != nil {
		return nil, i
	}
	return o.byName[name], i
}

func (r *jsonReader) close(o *object, brace int) int {
	for _, m := range o.required {
		switch {
		case m.notNull && m.given != o.visits:
			return r.stop(InField(m.name, ErrNull))
		case m.seen != o.visits:
			return r.stop(InField(m.name, errMissing))
		}
	}
	return brace + 1
}

func (r *jsonReader) member(m *member, visit uint64, s string, i int, into []types.Value) int {
	if m.seen == visit { // the last of one name counts
		for _, slot := range m.slots {
			into[slot] = types.Null
		}
	}
	m.seen, m.given = visit, visit
	switch first := scan.At(s, i); {
	case first == 'n':
		m.given = 0
		return scan.Word(s, i, "null")
	case m.approach > opened:
		into[m.slots[0]], i = r.value(&m.node, s, i)
	case m.approach == opened && first == '{':
		i = r.object(m.object, s, i, into)
	case len(m.slots) == 0:
		return scan.Value(s, i)
	default:
		i = r.translated(&m.node, s, i, func(raw string) int { return r.object(m.object, raw, 0, into) })
	}
	if i == scan.Stop {
		r.err = InField(m.name, r.err)
	}
	return i
}

func (r *jsonReader) value(n *node, s string, i int) (types.Value, int) {
	switch {
	case n.approach == asInteger:
		if whole, end := quickInteger(s, i); end > 0 && n.t.Holds(whole) {
			return types.Value{N: whole}, end
		}
	case scan.At(s, i) != '"':
	case n.approach == asText:
		if end, ascii := scan.Verbatim(s, i+1); scan.At(s, end) == '"' && (ascii || utf8.ValidString(s[i+1:end])) {
			return types.Value{S: s[i+1 : end]}, end + 1
		}
	case n.approach == asTimestamp:
		if v, end := n.quickTimestamp(s, i+1); end > 0 {
			return v, end
		}
	}
	return r.anyValue(n, s, i)
}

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
