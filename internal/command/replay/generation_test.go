package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A faulty cluster fails each request from the nth on, or else those with one key.
type faulty struct {
	kafka.Cluster
	left      *int
	forbidden kmsg.Key
}

var errDied = kafka.Permanent{Err: errors.New("the command has died")}

func (f faulty) dies() bool {
	*f.left--
	return *f.left < 0
}

func (f faulty) Request(ctx context.Context, request kmsg.Request) (kmsg.Response, error) {
	switch {
	case f.dies():
		return nil, errDied
	case kmsg.Key(request.Key()) == f.forbidden:
		return nil, kerr.TopicDeletionDisabled
	}
	return f.Cluster.Request(ctx, request)
}

func (f faulty) Producer(ctx context.Context, options kafka.ProducerOptions) (kafka.Producer, error) {
	if f.dies() {
		return nil, errDied
	}
	return f.Cluster.Producer(ctx, options)
}

func (a app) replayWith(cluster kafka.Cluster, options replay.Options) (*replay.Plan, error) {
	p, err := replay.Prepare(a.Context(), cluster, &a.Settings, a.Graph(), options)
	if err != nil {
		return nil, err
	}
	return p, p.Execute(a.Context())
}

func TestAReplayThatDiesHasHappenedWholeOrNotAtAll(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a")...)
	a.run()
	var unchanged, untidy int
	for requests, count := 0, 1; ; requests++ {
		left := 1 << 30
		p, err := replay.Prepare(a.Context(), faulty{Cluster: a.Client(), left: &left}, &a.Settings, a.Graph(), replay.Options{From: tail.From{Start: config.Start{Latest: true}}})
		a.Check(err)
		left = requests
		if p.Execute(a.Context()) != nil {
			unchanged++
		} else if count = 0; len(p.Untidy) > 0 {
			untidy++
		}
		count++
		a.Send("input", 0, lines("a")...)
		a.run()
		a.expect(p, totals(map[string]int{"a": count}))
		if left >= 0 {
			break
		}
	}
	if unchanged < 2 || untidy < 2 {
		t.Errorf("it died %d times before its switch, and %d after", unchanged, untidy)
	}
}

func TestAReplayThatIsOvertakenChangesNothing(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a", "a", "a")...)
	a.run()
	overtaken, err := a.prepare("earliest", false)
	a.Check(err)
	p := a.replay("0:1")
	a.run()
	a.Refused(overtaken.Execute(a.Context()), "nothing has been changed")
	a.Send("input", 0, lines("a")...)
	a.run()
	a.expect(p, totals(map[string]int{"a": 3}))
}

func TestAReplayNeedsNoTopicToBeDeleted(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.Send("input", 0, lines("a")...)
	a.run()
	left := 1 << 30
	p, err := a.replayWith(faulty{a.Client(), &left, kmsg.DeleteTopics}, replay.Options{})
	a.Check(err)
	a.Refused(errors.Join(p.Untidy...), a.Topic("counts-changelog"), "could not be deleted")
	a.run()
	a.expect(p, totals(map[string]int{"a": 1}))

	a.replay("earliest")
	listed, err := testrig.Admin(t, a.Brokers).ListTopics(a.Context())
	a.Check(err)
	if i := slices.IndexFunc(listed.Names(), func(name string) bool { return strings.HasPrefix(name, a.Topic("counts")) }); i >= 0 {
		t.Errorf("the next replay leaves %s", listed.Names()[i])
	}
}

func TestAReplayThatVersion1LeftHalfDoneIsFinishedByAnother(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	testrig.CreateTopic(t, a.Brokers, a.Topic("manifest"), 1)
	a.Send("manifest", 0, kgo.KeyStringRecord("manifest", `{"version":1,"replaying":true}`))
	a.Send("input", 0, lines("a")...)
	a.Refused(a.Run(config.UntilEnd), "did not finish", "run the same `replay` command again")
	_, err := a.prepare("earliest", true)
	a.Refused(err, "--keep-state is refused")
	p := a.replay("earliest")
	a.run()
	a.expect(p, totals(map[string]int{"a": 1}))
}

func TestAReplayUnderAnotherAppsIDIsRefused(t *testing.T) {
	a := newApp(t, wordcount.App().Topology)
	a.AppName = "wordcount"
	a.Send("input", 0, lines("a")...)
	a.run()
	a.AppName, a.Topology = "topk", topk.App().Topology
	_, err := a.prepare("earliest", false)
	a.Refused(err, "belongs to the app wordcount", "--app-id")
	a.AppName, a.Topology = "", enriching("1")
	testrig.CreateTopic(t, a.Brokers, a.Topic("table"), 2)
	testrig.CreateTopic(t, a.Brokers, a.Topic("training"), 2)
	_, err = a.prepare("earliest", false)
	a.Refused(err, `has the store "counts"`, "--abandon counts")
}

// echoing answers each record of others with one of its own in the same topic, and counts both.
func echoing(t *processor.Topology) {
	in := text("input").Read(t)
	fromOthers := in.Filter(func(_, value string) bool { return value != "echo" })
	processor.MapValues(fromOthers, func(_, _ string) (string, error) { return "echo", nil }).To(text("input"))
	counted := processor.Count(processor.KeyBy(in, func(_, value string) string { return value }), kstore.Define("counts", codec.String, codec.Int64))
	processor.MapValues(counted, func(_ string, n int64) (string, error) { return fmt.Sprint(n), nil }).To(text("output"))
}

func TestAReplayReadsOthersRecordsInATopicThatTheAppWritesToo(t *testing.T) {
	a := newApp(t, echoing)
	a.Send("input", 0, lines("order", "order")...)
	a.run()
	a.Send("input", 0, lines("order")...)
	a.run()
	for range 2 {
		p := a.replay("earliest")
		a.run()
		a.expect(p, map[string]string{"order": "3", "echo": "3"})
	}
	p := a.replay("0:1")
	a.run()
	a.expect(p, map[string]string{"order": "2", "echo": "2"})
}

func TestAReplayAsksWhoseTheUnmarkedRecordsAre(t *testing.T) {
	a := newApp(t, func(t *processor.Topology) { text("input").Read(t).To(text("middle")) })
	a.Send("input", 0, kgo.KeyStringRecord("k", "v"))
	a.run()
	a.Topology = func(t *processor.Topology) {
		text("input").Read(t).To(text("middle"))
		counted := processor.Count(text("middle").Read(t), kstore.Define("counts", codec.String, codec.Int64))
		processor.MapValues(counted, func(_ string, n int64) (string, error) { return fmt.Sprint(n), nil }).To(text("output"))
	}
	a.run()
	_, err := a.prepare("earliest", false)
	a.Refused(err, a.Topic("middle"), "--unmarked own", "--unmarked others")
	for _, c := range [][2]string{{replay.UnmarkedOwn, "1"}, {replay.UnmarkedOthers, "2"}} {
		p, err := a.replayWith(a.Client(), replay.Options{Unmarked: c[0]})
		a.Check(err)
		a.run()
		a.expect(p, map[string]string{"k": c[1]})
	}
}

func TestAReplayDoesNotRebuildATableThatHasLostItsRows(t *testing.T) {
	a := newApp(t, enriching("1"))
	a.Send("table", 0, kgo.KeyStringRecord("gone", "row"), kgo.KeyStringRecord("kept", "row"))
	a.run()
	var expired kadm.Offsets
	expired.AddOffset(a.Topic("table"), 0, 1, -1)
	_, err := testrig.Admin(t, a.Brokers).DeleteRecords(a.Context(), expired)
	a.Check(err)
	_, err = a.prepare("latest", false)
	a.Refused(err, "retention has removed the start of "+a.Topic("table"), "--on-gap skip")
	a.OnGap = config.SkipGap
	a.replay("latest")
}
