package spamfilter

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/weirstream/weir/apps/internal/token"
	"github.com/weirstream/weir/kstore"
)

// counts are how often a word has occurred in spam and in ham.
type counts struct {
	Bad  uint64 `json:"countBad"`
	Good uint64 `json:"countGood"`
}

type wordStore = kstore.Store[string, counts]

const (
	// allWords is the key of the totals. No token is empty.
	allWords = ""
	// A score rests on this many words.
	maxClues = 15

	unseen, lowest, highest = 0.4, 0.01, 0.99
)

func learn(words *wordStore, message string, isSpam bool) {
	add := func(word string, n uint64) {
		c, _ := words.Get(word)
		if isSpam {
			c.Bad += n
		} else {
			c.Good += n
		}
		words.Put(word, c)
	}
	var tokens uint64
	for word := range token.All(message) {
		add(word, 1)
		tokens++
	}
	add(allWords, tokens)
}

// spamminess is the chance that a mail with the word is spam. Ham counts double,
// as losing a good mail is the worse mistake.
func (c counts) spamminess(totals counts) float64 {
	bad, good := share(c.Bad, totals.Bad), 2*share(c.Good, totals.Good)
	if bad+good == 0 {
		return unseen
	}
	return min(max(bad/(bad+good), lowest), highest)
}

func share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

type clue struct {
	word       string
	spamminess float64
	seen       uint64
}

func strongestFirst(a, b clue) int {
	if order := cmp.Compare(math.Abs(b.spamminess-0.5), math.Abs(a.spamminess-0.5)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.seen, a.seen), strings.Compare(a.word, b.word))
}

// score keeps only the strongest clues so far. That also leaves out repeats: a
// word that comes again is either among them, or too weak again.
func score(words *wordStore, message string) float64 {
	totals, _ := words.Get(allWords)
	clues := make([]clue, 0, maxClues+1)
	for word := range token.All(message) {
		c, _ := words.Get(word)
		next := clue{word, c.spamminess(totals), c.Bad + c.Good}
		if len(clues) == maxClues && strongestFirst(next, clues[maxClues-1]) >= 0 {
			continue
		}
		if place, repeated := slices.BinarySearchFunc(clues, next, strongestFirst); !repeated {
			clues = slices.Insert(clues, place, next)[:min(len(clues)+1, maxClues)]
		}
	}
	spam, ham := 1.0, 1.0
	for _, c := range clues {
		spam, ham = spam*c.spamminess, ham*(1-c.spamminess)
	}
	return spam / (spam + ham)
}

func appendCounts(dst []byte, c counts) ([]byte, error) {
	return binary.AppendUvarint(binary.AppendUvarint(dst, c.Bad), c.Good), nil
}

func decodeCounts(src []byte) (counts, error) {
	if bad, n := binary.Uvarint(src); n > 0 {
		if good, m := binary.Uvarint(src[n:]); m > 0 {
			return counts{bad, good}, nil
		}
	}
	return counts{}, errors.New("the bytes are not a word's counts")
}
