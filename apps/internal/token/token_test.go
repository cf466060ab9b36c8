package token_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"github.com/weirstream/weir/apps/internal/token"
)

func TestTokens(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "",
		"it's 4 o'clock_now": "it s 4 o clock now",
		"The END.":           "the end",
		"cafe\u0301 CAFÉ":    "café café",
		"a=\u0338b":          "a b",
		"ΟΔΟΣ οδος":          "οδος οδος",
		"हिन्दी, 日本語 ٣ x² ½ Ⅷ 🙂": "हिन्दी 日本語 ٣ x",
	} {
		if got := strings.Join(slices.Collect(token.All(text)), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestAgreesWithTheDefinition(t *testing.T) {
	run := regexp.MustCompile(`[\pL\pM\p{Nd}]+`)
	alphabet := []rune("az09AZ  =<-e\u0301\u0338\u0323ÉΣİßǅ\u212a\u1100\u1161٣²—🙂")
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		runes := make([]rune, random.IntN(10))
		for i := range runes {
			runes[i] = alphabet[random.IntN(1+random.IntN(len(alphabet)))]
		}
		want := run.FindAllString(norm.NFC.String(string(runes)), -1)
		for i, word := range want {
			want[i] = cases.Lower(language.Und).String(word)
		}
		if got := slices.Collect(token.All(string(runes))); !slices.Equal(got, want) {
			t.Fatalf("%+q: got %+q, want %+q", string(runes), got, want)
		}
	}
}

const sentence = "the river rose 2 feet, and the weir held it back"

func TestLowerCaseASCIIDoesNotAllocate(t *testing.T) {
	letters := 0
	allocations := testing.AllocsPerRun(10, func() {
		for word := range token.All(sentence) {
			letters += len(word)
		}
	})
	if allocations != 0 || letters == 0 {
		t.Errorf("%v allocations for %d letters", allocations, letters)
	}
}

func BenchmarkAll(b *testing.B) {
	b.SetBytes(int64(len(sentence)))
	letters := 0
	for b.Loop() {
		for word := range token.All(sentence) {
			letters += len(word)
		}
	}
}
