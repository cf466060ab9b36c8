package spamfilter

import (
	"strconv"
	"time"

	"github.com/weirstream/weir/apps/internal/words"
	"github.com/weirstream/weir/feed"
)

// Of every so many words by rank, one is typical of spam and one of ham.
const (
	spamWord, hamWord = 7, 3
	wordCycle         = 10
)

// generate makes mails of which two in five are spam, as their IDs tell. The
// first hundred are for training, and one in ten after that.
func generate(options feed.Options) func(time.Time) feed.Record {
	random := options.Rand()
	ranks := feed.NewZipf(random, options.Keys, options.Skew)
	var (
		value []byte
		count int64
	)
	return func(time.Time) (record feed.Record) {
		count++
		isSpam, kind, foreign := false, "ham-", spamWord
		if random.IntN(5) < 2 {
			isSpam, kind, foreign = true, "spam-", hamWord
		}
		value = strconv.AppendInt(append(append(value[:0], `{"id":"`...), kind...), count, 10)
		value = append(value, `","message":"Re:`...)
		for range 20 + int(60*random.ExpFloat64()) {
			if rank := ranks.Next(); rank%wordCycle != foreign || random.IntN(20) == 0 {
				value = words.Append(append(value, ' '), rank)
			}
		}
		value = append(value, '"')
		if count <= 100 || count%10 == 0 {
			record.Topic = training.Name()
			value = strconv.AppendBool(append(value, `,"isSpam":`...), isSpam)
		}
		value = append(value, '}')
		record.Value = value
		return record
	}
}
