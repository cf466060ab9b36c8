// Package words is the vocabulary of the text generators. As in English, its
// commonest words are short and the rarer ones longer.
package words

import (
	"strings"

	"github.com/weirstream/weir/feed"
)

var (
	common = strings.Fields(`the of and to a in is that it was for on with he as you at by this had not
		are but from or have an they which one were her all she there would their we him been has when
		who will more no if out so said what up its about into than them can only other new some could
		time these two may then do first any my now such like our over man me even most made after also`)
	onsets  = strings.Fields("b c d f g h l m n p r s t v w br st ch tr pl")
	endings = strings.Fields("n r s l t d ng st")
)

const vowels = "aeiou"

// Append adds the word of a rank, counted from 0. Each rank has its own word,
// of lower-case ASCII letters.
func Append(dst []byte, rank int) []byte {
	if rank < len(common) {
		return append(dst, common[rank]...)
	}
	// The rest are two or more syllables and an ending. Consonants and vowels
	// alternate, so a word can be read back as a number in only one way.
	n := rank - len(common)
	ending := endings[n%len(endings)]
	dst, n = appendSyllable(dst, n/len(endings))
	dst, n = appendSyllable(dst, n)
	for n > 0 {
		dst, n = appendSyllable(dst, n-1)
	}
	return append(dst, ending...)
}

// AppendLine adds count words, drawn by rank and parted by spaces.
func AppendLine(dst []byte, ranks *feed.Zipf, count int) []byte {
	for i := range count {
		if i > 0 {
			dst = append(dst, ' ')
		}
		dst = Append(dst, ranks.Next())
	}
	return dst
}

func appendSyllable(dst []byte, n int) (out []byte, rest int) {
	dst = append(dst, onsets[n%len(onsets)]...)
	n /= len(onsets)
	return append(dst, vowels[n%len(vowels)]), n / len(vowels)
}
