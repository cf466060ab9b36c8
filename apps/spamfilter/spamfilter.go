// Package spamfilter scores mail with a naive Bayes model that it learns from a
// second topic. It is the example of a global store: every instance holds the whole
// model, so a mail is scored where it lands.
package spamfilter

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

type verdict struct {
	ID          string  `json:"id"`
	Probability float64 `json:"probability"`
	IsSpam      bool    `json:"isSpam"`
}

const spamAbove = 0.9

var (
	mails    = processor.NewTopic("input", codec.None, codec.JSON[mail]()).WithCheck(labelled(false))
	training = processor.NewTopic("training", codec.None, codec.JSON[mail]()).WithCheck(labelled(true))
	verdicts = processor.NewTopic("output", codec.String, codec.JSON[verdict]())
	model    = kstore.Define("words", codec.String, codec.Func(appendCounts, decodeCounts))
)

func topology(t *processor.Topology) {
	learned := processor.NewGlobalStore(t, training, model, func(words *wordStore, r processor.Record[struct{}, mail]) error {
		learn(words, *r.Value.Message, *r.Value.IsSpam)
		return nil
	})
	processor.Process(mails.Read(t), "score", func(c *processor.Context, emit processor.Emit[string, verdict]) (processor.Handler[struct{}, mail], error) {
		words := learned.Open(c)
		return func(r processor.Record[struct{}, mail]) error {
			id, p := string(r.Value.ID), score(words, *r.Value.Message)
			emit(processor.Record[string, verdict]{Key: id, Value: verdict{id, p, p > spamAbove}, Time: r.Time})
			return nil
		}, nil
	}, learned).To(verdicts)
}

// labelled returns the check for a topic whose mails all have a label, or none do.
func labelled(wanted bool) func(processor.Record[struct{}, mail]) error {
	return func(r processor.Record[struct{}, mail]) error {
		switch has := r.Value.IsSpam != nil; {
		case wanted && !has:
			return errors.New(`a mail for training needs "isSpam"`)
		case has && !wanted:
			return errors.New(`a mail with "isSpam" is for training: send it to the training topic`)
		}
		return r.Value.check()
	}
}
