package match

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func randomText(r *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range r.IntN(most + 1) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

// The patterns mean the same to Go and never match nothing, so this tests the skipping and the resuming.
func TestSearchesAgreeWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	parts := []string{"a", "é", "(&|^)", `\b`, `\B`, "[ab]?", "(b*)", "(a|éé)", ".", "(?:^|b)"}
	for range 2000 {
		pattern := randomText(r, 3, parts...) + "a" + randomText(r, 2, parts...)
		java, err := Java(pattern)
		if err != nil {
			t.Fatal(pattern, err)
		}
		peer := regexp.MustCompile(pattern)
		for range 10 {
			text := randomText(r, 14, "a", "b", "é", "&", " ")
			var got []string
			for m := range java.All(text) {
				for group := range java.Groups() + 1 {
					found, _ := m.Group(int64(group))
					got = append(got, found)
				}
			}
			if want := slices.Concat(peer.FindAllStringSubmatch(text, -1)...); !slices.Equal(got, want) || java.Matches(text) != (want != nil) {
				t.Fatalf("%s in %q: got %q, want %q", pattern, text, got, want)
			}
		}
	}
}

func TestLargePatternsAreRefused(t *testing.T) {
	for _, pattern := range []string{
		strings.Repeat("a", longestPattern+1), strings.Repeat("a{1000}", 30), strings.Repeat(`\PL`, 5000), "[" + strings.Repeat(`\PL`, 5000) + "]", strings.Repeat("[", 100),
	} {
		if _, err := Java(pattern); !errors.Is(err, errTooLarge) {
			t.Errorf("%.20s…: got %v", pattern, err)
		}
	}
}

func isLike(text, pattern []rune) bool {
	switch {
	case len(pattern) == 0:
		return len(text) == 0
	case pattern[0] == '%':
		return isLike(text, pattern[1:]) || len(text) > 0 && isLike(text[1:], pattern)
	}
	return len(text) > 0 && (pattern[0] == '_' || pattern[0] == text[0]) && isLike(text[1:], pattern[1:])
}

func TestLikeAgreesWithItsDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 10_000 {
		pattern, text := randomText(r, 5, "a", "é", ".", "%", "%", "_"), randomText(r, 6, "a", "é", ".", "\n")
		matches, err := Like(pattern, NoEscape)
		if want := isLike([]rune(text), []rune(pattern)); err != nil || matches(text) != want {
			t.Fatalf("%q LIKE %q is not %v: %v", text, pattern, want, err)
		}
	}
}
