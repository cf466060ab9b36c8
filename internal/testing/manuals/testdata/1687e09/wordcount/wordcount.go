// Package wordcount keeps a running count of each word in lines of text.
package wordcount

import (
	"errors"
	"unicode/utf8"

	"example.com/manual/wordcount/token"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A total is how often a word has been seen so far.
type total struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

var (
	// input holds a line of text in each record, with any key.
	input = processor.NewTopic("input", codec.String, codec.String)
	// output holds a word's total, keyed by the word, for each commit that raised it.
	output = processor.NewTopic("output", codec.String, codec.JSON[total]())

	counts = kstore.Define("counts", codec.String, codec.Int64)
)

// topology counts words. Each task adds up the words of its own lines, and sends
// one sum a commit to the task that owns the word, so a common word costs no
// more traffic than a rare one.
func topology(t *processor.Topology) {
	words := processor.FlatMap(input.Read(t), split)
	totals := processor.Aggregate(words, counts, processor.Sum)
	processor.MapValues(totals, func(word string, count int64) (total, error) {
		return total{word, count}, nil
	}).To(output)
	processor.Function(t, "top", counts, topOfPartition, topOfAll)
}

func split(_, line string, emit func(word string, count int64)) error {
	if !utf8.ValidString(line) {
		return errors.New("the line is not valid UTF-8")
	}
	for word := range token.All(line) {
		emit(word, 1)
	}
	return nil
}
