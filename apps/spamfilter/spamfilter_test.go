package spamfilter_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/spamfilter"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/processor/processortest"
)

var app = spamfilter.App()

func TestSpamAssassinCorpus(t *testing.T) {
	records := apptest.Fixture(t, app, "data/mails.jsonl")
	rows := apptest.Output(apptest.Run(t, app, records, processortest.Partitions(7)))
	called := 0
	for _, verdict := range apptest.Values[struct {
		ID     string
		IsSpam bool
	}](rows) {
		if !verdict.IsSpam {
			continue
		}
		called++
		if !strings.HasPrefix(verdict.ID, "spam") {
			t.Errorf("%s was called spam", verdict.ID)
		}
	}
	if trained := len(records) - len(rows); trained != 784 || len(rows) != 261 || called != 115 {
		t.Errorf("got %d for training, %d scored and %d called spam; want 784, 261 and 115", trained, len(rows), called)
	}
}

func TestAgreesWithReference(t *testing.T) {
	records := apptest.TrainingFirst(apptest.Generate(app, feed.Options{Keys: 500, Skew: 1, Seed: 1}, 220, time.Second))
	for _, partitions := range []int{1, 7} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			apptest.Equal(t, apptest.Output(apptest.RunRoughly(t, app, records, partitions)), apptest.SpamFilter(records))
		})
	}
}

func TestTrainingTakesEffectAsItArrives(t *testing.T) {
	d := processortest.New(t, app.Topology)
	for _, step := range []struct{ file, verdict string }{
		{`{"id":7,"message":"?!"}`, `"probability":0.5,"isSpam":false`},
		{`{"id":7,"message":"Win win"}`, `"probability":0.4,"isSpam":false`},
		{`{"message":"win","isSpam":true}` + "\n" + `{"id":7,"message":"Win win"}`, `"probability":0.99,"isSpam":true`},
		{`{"message":"win a cup tie","isSpam":false}` + "\n" + `{"id":7,"message":"win"}`, `"probability":0.6666666667,"isSpam":false`},
	} {
		apptest.Send(d, apptest.MustParse(t, app, step.file))
		apptest.Equal(t, apptest.Output(d), []apptest.Row{{Key: "7", Value: `{"id":"7",` + step.verdict + `}`}})
	}
}

func TestBadMailsAreSkippedOrDeadLetters(t *testing.T) {
	for line, reason := range map[string]string{
		`{"id":"a"}`:                           `no "message"`,
		`{"message":"a"}`:                      `no "id"`,
		`{"x":` + strings.Repeat("[", 900_000): "nests more than",
	} {
		apptest.ExpectDeadLetter(t, app, feed.Record{Value: []byte(line)}, reason)
		apptest.ExpectBadRow(t, app, `{"id":"a","message":""}`, line, reason)
	}
	apptest.ExpectDeadLetter(t, app, feed.Record{Value: []byte(`{"id":"a","message":"a","isSpam":true}`)}, "training topic")
	apptest.ExpectDeadLetter(t, app, feed.Record{Topic: "training", Value: []byte(`{"id":"a","message":"a"}`)}, `needs "isSpam"`)
}
