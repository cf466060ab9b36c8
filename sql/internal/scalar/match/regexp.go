// Package match compiles SQL's patterns: those of LIKE and SIMILAR TO, and Java's regular expressions.
// All run on Go's engine, so no text can make one take exponential time.
package match

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Regexp finds what Java's would. It may be used by many goroutines.
type Regexp struct {
	plain *regexp.Regexp
	// resumed skips one character, and then searches. It is set if a match can depend on what is before it.
	resumed *regexp.Regexp
	// groups has Go's number for each of Java's groups, and the others those of the groups that stand for a $ or a ^.
	groups, terminators, lineStarts []int
	// Every match has the literal, at most lead bytes from its start. The lead is -1 if it has no bound.
	literal string
	lead    int
}

// Java compiles a regular expression, or says what in it is not supported.
func Java(pattern string) (*Regexp, error) {
	translated, err := translate(pattern)
	if err != nil {
		return nil, err
	}
	tree, err := parse(translated)
	if err != nil {
		return nil, err
	}
	r := &Regexp{}
	r.plain, err = regexp.Compile(translated)
	if err == nil && looksBack(tree) {
		r.resumed, err = regexp.Compile(`\A(?s:..*?)(` + translated + `)`)
	}
	if err != nil {
		return nil, plainly(err)
	}
	for i, name := range r.plain.SubexpNames() {
		switch name {
		case terminatorGroup:
			r.terminators = append(r.terminators, i)
		case lineStartGroup:
			r.lineStarts = append(r.lineStarts, i)
		default:
			r.groups = append(r.groups, i)
		}
	}
	r.literal, r.lead = requiredLiteral(tree)
	return r, nil
}

// mostSteps bounds a pattern's size once its repetitions are written out.
const mostSteps = 20_000

var errTooLarge = fmt.Errorf("the pattern is too large: the limits are %d bytes, and %d parts with its repetitions written out", longestPattern, mostSteps)

func parse(translated string) (*syntax.Regexp, error) {
	if len(translated) > longestTranslation {
		return nil, errTooLarge
	}
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err != nil {
		return nil, plainly(err)
	}
	if steps(tree) > mostSteps {
		return nil, errTooLarge
	}
	return tree, nil
}

// plainly leaves out the translated pattern, which the user did not write.
func plainly(err error) error {
	var mistake *syntax.Error
	switch {
	case !errors.As(err, &mistake):
		return err
	case mistake.Code == syntax.ErrInvalidRepeatSize:
		return errors.New("a count of repetitions must be from 0 to 1000, the lower first")
	}
	return errors.New(mistake.Code.String())
}

func steps(tree *syntax.Regexp) int {
	n := 1
	if tree.Op == syntax.OpLiteral {
		n = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		n += steps(sub) * max(tree.Min, tree.Max, 1)
	}
	return n
}

func looksBack(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	default:
		return slices.ContainsFunc(tree.Sub, looksBack)
	}
}

// requiredLiteral finds text that every match has. Go's engine looks for that only at a pattern's very start, and
// else tries each position in turn, which is some fifty times slower than looking for the text.
func requiredLiteral(tree *syntax.Regexp) (literal string, lead int) {
	if tree.Op != syntax.OpConcat {
		return "", 0
	}
	for i, sub := range tree.Sub {
		if sub.Op == syntax.OpLiteral && sub.Flags&syntax.FoldCase == 0 && !slices.Contains(sub.Rune, utf8.RuneError) {
			return string(sub.Rune), widest(&syntax.Regexp{Op: syntax.OpConcat, Sub: tree.Sub[:i]})
		}
	}
	return "", 0
}

// widest returns at least as many bytes as a match can have, or -1.
func widest(tree *syntax.Regexp) (bytes int) {
	switch tree.Op {
	case syntax.OpLiteral:
		if tree.Flags&syntax.FoldCase == 0 && !slices.Contains(tree.Rune, utf8.RuneError) {
			return len(string(tree.Rune))
		}
		return utf8.UTFMax * len(tree.Rune)
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		return -1
	default:
		for _, sub := range tree.Sub {
			n := widest(sub)
			if n < 0 {
				return -1
			}
			bytes += n
		}
		return bytes
	}
}

// Groups counts those in parentheses.
func (r *Regexp) Groups() int { return len(r.groups) - 1 }

// skip returns where a search may begin. It is a little before any match can, so that the
// engine sees what precedes that, and does not take it for the start of the text.
func (r *Regexp) skip(text string) (start int, ok bool) {
	at := strings.Index(text, r.literal)
	if at < 0 || r.lead < 0 {
		return 0, at >= 0
	}
	start = max(at-r.lead-1, 0)
	for start > 0 && !utf8.RuneStart(text[start]) {
		start--
	}
	return start, true
}

// Matches reports whether any part of the text does.
func (r *Regexp) Matches(text string) bool {
	if r.lineStarts != nil {
		_, ok := r.Find(text, 0)
		return ok
	}
	start, ok := r.skip(text)
	return ok && r.plain.MatchString(text[start:])
}

// A Match is where one is.
type Match struct {
	// Start and End count bytes.
	Start, End int
	regexp     *Regexp
	text       string // from where the search began
	spans      []int  // in that
	limit      int
}

// Group returns what one matched, or false if it took no part or does not exist. Group 0 is the whole.
func (m Match) Group(n int64) (string, bool) {
	if n < 0 || n >= int64(len(m.regexp.groups)) {
		return "", false
	}
	span := m.spans[2*m.regexp.groups[n]:]
	if span[0] < 0 {
		return "", false
	}
	return m.text[min(span[0], m.limit):min(span[1], m.limit)], true
}

// Find returns the first match that begins at a byte or after it.
func (r *Regexp) Find(text string, from int) (Match, bool) {
	skipped, ok := r.skip(text[from:])
	if !ok {
		return Match{}, false
	}
	from += skipped
	var spans []int
	if from == 0 || skipped > 0 || r.resumed == nil {
		spans = r.plain.FindStringSubmatchIndex(text[from:])
	} else {
		_, size := utf8.DecodeLastRuneInString(text[:from])
		from -= size
		spans = r.resumed.FindStringSubmatchIndex(text[from:])
		spans = spans[min(len(spans), 2):]
	}
	if len(spans) == 0 || slices.ContainsFunc(r.lineStarts, func(group int) bool { return spans[2*group] == len(text)-from }) {
		return Match{}, false
	}
	limit := spans[1]
	for _, group := range r.terminators {
		if spans[2*group+1] == spans[1] {
			limit = spans[2*group]
		}
	}
	return Match{from + spans[0], from + limit, r, text[from:], spans, limit}, true
}

// All yields the matches in turn. As in Java, and not in Go, an empty one may directly follow another.
func (r *Regexp) All(text string) iter.Seq[Match] {
	return func(yield func(Match) bool) {
		for from := 0; from <= len(text); {
			m, ok := r.Find(text, from)
			if !ok || !yield(m) {
				return
			}
			from = m.End
			if m.Start == m.End {
				_, size := utf8.DecodeRuneInString(text[from:])
				from += max(size, m.spans[1]-m.limit, 1) // and past all of a \r\n
			}
		}
	}
}

// Split returns the pieces between matches, and at most so many if the limit is positive. With no
// limit, empty pieces at the end are dropped. All that is as Java's String.split has it.
func (r *Regexp) Split(text string, limit int) []string {
	var pieces []string
	from := 0
	for m := range r.All(text) {
		if len(pieces) == limit-1 {
			break
		}
		if m.End > 0 {
			pieces, from = append(pieces, text[from:m.Start]), m.End
		}
	}
	pieces = append(pieces, text[from:])
	for limit <= 0 && len(pieces) > 0 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return pieces
}
