package match

import (
	"errors"
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// namedClasses has the members of each, as they are written between Go's brackets.
var namedClasses = map[string]string{
	"d": `0-9`, "w": `0-9A-Za-z_`, "s": `\t-\r `, "v": `\n-\r\x{85}\x{2028}\x{2029}`,
	"h":     `\t \x{A0}\x{1680}\x{180E}\x{2000}-\x{200A}\x{202F}\x{205F}\x{3000}`,
	"Lower": `[:lower:]`, "Upper": `[:upper:]`, "ASCII": `[:ascii:]`, "Alpha": `[:alpha:]`, "Digit": `[:digit:]`, "Alnum": `[:alnum:]`, "Punct": `[:punct:]`,
	"Graph": `[:graph:]`, "Print": `[:print:]`, "Blank": `[:blank:]`, "Cntrl": `[:cntrl:]`, "XDigit": `[:xdigit:]`, "Space": `[:space:]`,
	"IsLetter": `\pL`, "IsDigit": `\p{Nd}`, "IsPunctuation": `\pP`,
}

var errOpenClass = errors.New("missing closing ]")

func (t *translator) class() error {
	negated := t.accept("^")
	members, err := t.members(0)
	t.writeClass(negated, members)
	return err
}

func (t *translator) writeClass(negated bool, members string) {
	class := choose(negated, "[^", "[") + members + "]"
	t.out.WriteString(choose(t.flags.caseless && t.flags.unicodeCase, "(?i:"+class+")", class))
}

// members reads up to the ] that ends a class. What follows && must hold as well.
func (t *translator) members(depth int) (string, error) {
	const deepest = 20
	if depth > deepest {
		return "", errTooLarge
	}
	var all strings.Builder
	for first := true; ; first = false {
		t.skipComments()
		var more string
		var err error
		switch {
		case t.rest == "":
			return "", errOpenClass
		case all.Len() > longestTranslation:
			return "", errTooLarge
		case !first && t.accept("]"):
			return all.String(), nil
		case !first && t.accept("&&"):
			more, err = t.members(depth + 1)
			return complement(complement(all.String()) + complement(more)), err
		case t.accept("[^"):
			more, err = t.members(depth + 1)
			more = complement(more)
		case t.accept("["):
			more, err = t.members(depth + 1)
		case t.accept(`\Q`):
			for _, c := range t.quoted() {
				all.WriteString(t.span(c, c))
			}
		default:
			more, err = t.memberOrRange()
		}
		if err != nil {
			return "", err
		}
		all.WriteString(more)
	}
}

// complement spells out all that is not a member.
func complement(members string) string {
	const nothing = `\P{Any}`
	// No text has halves of UTF-16. With one left out and two put in, the parser makes no literal or dot of the class.
	tree, err := syntax.Parse(`[^`+members+`\x{D800}]|\x{D801}|\x{D803}`, syntax.Perl)
	if err != nil {
		return nothing
	}
	var ranges strings.Builder
	for i := 0; i+1 < len(tree.Rune); i += 2 {
		ranges.WriteString(literal(tree.Rune[i]) + "-" + literal(tree.Rune[i+1]))
	}
	return ranges.String()
}

func (t *translator) memberOrRange() (string, error) {
	low, members, err := t.member()
	if members != "" || err != nil {
		return members, err
	}
	if len(t.rest) < 2 || t.rest[0] != '-' || t.rest[1] == ']' || t.rest[1] == '[' {
		return t.span(low, low), nil
	}
	t.next()
	high, members, err := t.member()
	if err == nil && (members != "" || high < low) {
		err = errors.New("invalid character class range")
	}
	return t.span(low, high), err
}

// span spells a range and, if case does not count, the other case of its ASCII letters.
func (t *translator) span(low, high rune) string {
	text := literal(low) + "-" + literal(high)
	for _, first := range "aA" {
		if from, to := max(low, first), min(high, first+'z'-'a'); t.flags.caseless && from <= to {
			const caseBit = 0x20
			text += literal(from^caseBit) + "-" + literal(to^caseBit)
		}
	}
	return text
}

// member reads a character, or else the members of a named class.
func (t *translator) member() (c rune, members string, err error) {
	if t.accept(`\`) {
		return t.escapedMember()
	}
	return t.next(), "", nil
}

var (
	controls  = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1B}
	codePoint = regexp.MustCompile(`^(?:0([0-3][0-7]{2}|[0-7]{1,2})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4}))`)
	property  = regexp.MustCompile(`^(?:\{([^}]*)\}|(.))`)
)

func (t *translator) escapedMember() (c rune, members string, err error) {
	if t.rest == "" {
		return 0, "", errors.New("the pattern ends in a backslash")
	}
	if code, ok := t.code(); ok {
		return code, "", nil
	}
	c = t.next()
	lower := unicode.ToLower(c)
	switch {
	case c > unicode.MaxASCII || !unicode.IsLetter(c) && !unicode.IsDigit(c):
		return c, "", nil
	case controls[c] != 0:
		return controls[c], "", nil
	case c == 'c' && t.rest != "":
		return t.next() ^ 0x40, "", nil
	case c == 'k' || c >= '1' && c <= '9':
		return 0, "", unsupported("a backreference")
	case lower == 'p':
		members, err = t.property()
	case namedClasses[string(lower)] != "":
		members = namedClasses[string(lower)]
	default:
		return 0, "", unsupported(`\` + string(c))
	}
	if c != lower && err == nil {
		members = complement(members)
	}
	return 0, members, err
}

// code reads a character by its number. Two that are halves of UTF-16 make one.
func (t *translator) code() (rune, bool) {
	found := codePoint.FindStringSubmatch(t.rest)
	if found == nil {
		return 0, false
	}
	t.rest = t.rest[len(found[0]):]
	base := 16
	if found[1] != "" {
		base = 8
	}
	n, _ := strconv.ParseInt(strings.Join(found[1:], ""), base, 32)
	if len(t.rest) >= 6 && strings.HasPrefix(t.rest, `\u`) {
		low, _ := strconv.ParseUint(t.rest[2:6], 16, 16)
		if pair := utf16.DecodeRune(rune(n), rune(low)); pair != unicode.ReplacementChar {
			t.rest = t.rest[6:]
			return pair, true
		}
	}
	return rune(n), true
}

func (t *translator) property() (string, error) {
	found := property.FindStringSubmatch(t.rest)
	if found == nil {
		return "", errors.New(`\p has no name`)
	}
	t.rest = t.rest[len(found[0]):]
	name := found[1] + found[2]
	if members := namedClasses[name]; len(name) > 1 && members != "" {
		return choose(t.flags.caseless && (name == "Lower" || name == "Upper"), namedClasses["Alpha"], members), nil
	}
	bare := name
	for _, prefix := range []string{"Is", "script=", "sc=", "general_category=", "gc="} {
		bare = strings.TrimPrefix(bare, prefix)
	}
	if unicode.Categories[bare] == nil && unicode.Scripts[bare] == nil {
		return "", unsupported(`\p{` + name + `}`)
	}
	return `\p{` + bare + `}`, nil
}
