// Package topk finds the commonest words in each hopping window of a stream of
// posts. It is the example of windows, and of a result that spans partitions: each
// word is counted by one task, each task ranks its own words, and only those short
// rankings go to the one task that merges them.
package topk

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/weirstream/weir/apps/internal/field"
	"github.com/weirstream/weir/apps/internal/token"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type post struct {
	Time field.Int `json:"ts"`
	Text *string   `json:"text"`
}

func (p *post) check() error {
	switch {
	case !p.Time.Given:
		return errors.New(`the post has no "ts"`)
	case p.Time.Value < 0:
		return fmt.Errorf(`the "ts" %d is before 1970`, p.Time.Value)
	case p.Text == nil:
		return errors.New(`the post has no "text"`)
	}
	return nil
}

type result struct {
	Start int64   `json:"start"`
	End   int64   `json:"end"`
	Top   ranking `json:"top"`
}

var (
	posts = processor.NewTopic("input", codec.None, codec.JSON[post]()).
		WithCheck(func(r processor.Record[struct{}, post]) error { return r.Value.check() }).
		WithEventTime(func(_ struct{}, p post) int64 { return p.Time.Value })
	results = processor.NewTopic("output", codec.String, codec.JSON[result]())
	counts  = kstore.Define("counts", codec.String, codec.Varint)
)

type settings struct {
	window, hop, grace time.Duration
	k                  int
}

func (s *settings) windows() windows.Hopping {
	w := windows.Hopping{Size: s.window, Advance: s.hop, Grace: s.grace}
	if s.hop == 0 {
		w.Advance = max(s.window/5, time.Millisecond).Truncate(time.Millisecond)
	}
	return w
}

func (s *settings) topology(t *processor.Topology) {
	words := processor.FlatMap(posts.Read(t), split)
	totals, _ := windows.Aggregate(words, counts, s.windows(), processor.Sum)
	rankings := processor.Process(totals, "rank", s.rank).Route("rankings", codec.Int64, codec.JSON[ranking]()).Global()
	s.merge(rankings).To(results)
}

func split(_ struct{}, p post, emit func(word string, count int64)) error {
	for word := range token.All(*p.Text) {
		emit(word, 1)
	}
	return nil
}

// rank passes on the best of a task's words, keyed by their window's start. It
// needs no store: a ranking that a commit cuts short goes out in two parts, and
// those merge as the rankings of two tasks do.
func (s *settings) rank(c *processor.Context, emit processor.Emit[int64, ranking]) (processor.Handler[windows.Key[string], int64], error) {
	var (
		start int64
		top   ranking
	)
	send := func() error {
		if len(top) > 0 {
			emit(processor.Record[int64, ranking]{Key: start, Value: top, Time: start})
			top = nil
		}
		return nil
	}
	c.OnFlush(send)
	return func(r processor.Record[windows.Key[string], int64]) (err error) {
		if r.Key.Start != start {
			err, start = send(), r.Key.Start
		}
		top = top.with(entry{r.Key.Key, r.Value}, s.k)
		return err
	}, nil
}

// merge emits a window once the watermark has passed its start. Until every task
// has closed a window it may still emit for that time, so the watermark is held.
func (s *settings) merge(rankings processor.Stream[int64, ranking]) processor.Stream[string, result] {
	merged := kstore.Define("rankings", codec.Int64, codec.JSON[ranking]())
	closings := processor.NewTimerSet("ranking-timers", codec.Int64, processor.EventTime)

	return processor.Process(rankings, "merge", func(c *processor.Context, emit processor.Emit[string, result]) (processor.Handler[int64, ranking], error) {
		tops := merged.Open(c)
		timers := closings.Open(c, func(start, _ int64) error {
			top, _ := tops.Get(start)
			tops.Delete(start)
			end := start + s.window.Milliseconds()
			emit(processor.Record[string, result]{Key: strconv.FormatInt(start, 10), Value: result{start, end, top}, Time: end - 1})
			return nil
		})
		return func(r processor.Record[int64, ranking]) error {
			top, _ := tops.Get(r.Key)
			for _, e := range r.Value {
				top = top.with(e, s.k)
			}
			tops.Put(r.Key, top)
			timers.Set(r.Key, r.Key+1)
			return nil
		}, nil
	}, merged, closings, processor.AnyOrder)
}
