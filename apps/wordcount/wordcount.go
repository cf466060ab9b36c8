// Package wordcount keeps a running count of each word in lines of text.
package wordcount

import (
	"errors"
	"unicode/utf8"

	"github.com/weirstream/weir/apps/internal/token"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A Total is how often a word has been seen so far.
type Total struct {
	Word  string `json:"word"`
	Count int64  `json:"count"`
}

var (
	// Input holds a line of text in each record, with any key.
	Input = processor.NewTopic("input", codec.String, codec.String)
	// Output holds a word's total, keyed by the word, for each commit that raised it.
	Output = processor.NewTopic("output", codec.String, codec.JSON[Total]())

	counts = kstore.Define("counts", codec.String, codec.Int64)
)

// Topology counts words. Each task adds up the words of its own lines, and sends
// one sum a commit to the task that owns the word, so a common word costs no
// more traffic than a rare one.
func Topology(t *processor.Topology) {
	words := processor.FlatMap(Input.Read(t), split)
	totals := processor.Aggregate(words, counts, processor.Sum)
	processor.MapValues(totals, func(word string, count int64) (Total, error) {
		return Total{word, count}, nil
	}).To(Output)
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
