package words_test

import (
	"slices"
	"testing"

	"github.com/weirstream/weir/apps/internal/token"
	"github.com/weirstream/weir/apps/internal/words"
)

func TestEachRankIsItsOwnToken(t *testing.T) {
	ranks := map[string]int{}
	for rank := range 200_000 {
		word := string(words.Append(nil, rank))
		if other, taken := ranks[word]; taken {
			t.Fatalf("ranks %d and %d are both %q", other, rank, word)
		}
		ranks[word] = rank
		if tokens := slices.Collect(token.All(word)); !slices.Equal(tokens, []string{word}) {
			t.Fatalf("%q is the tokens %q", word, tokens)
		}
	}
}
