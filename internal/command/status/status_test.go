package status_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/status"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestStatusFollowsAnAppThroughItsLife(t *testing.T) {
	a := livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) {
		byValue := processor.KeyBy(processor.NewTopic("input", codec.String, codec.String).Read(t), func(_, value string) string { return value })
		windows.Count(byValue, kstore.Define("counts", codec.String, codec.Int64), windows.Tumbling{Size: time.Hour})
	})
	at := time.Date(2024, 1, 1, 9, 0, 0, 0, time.UTC)
	send := func(n int) {
		for range n {
			a.Send("input", 1, &kgo.Record{Value: []byte("word"), Timestamp: at})
		}
	}
	look := func() (*status.Report, status.Input) {
		r, err := status.Of(a.Context(), a.Client(), &a.Settings, a.Graph())
		a.Check(err)
		return r, r.Inputs[slices.IndexFunc(r.Inputs, func(in status.Input) bool { return in.Task == "input/1" })]
	}

	waits := a.Topic("input") + ", partition 0, waits for "
	send(3)
	if r, in := look(); r.App != (status.App{App: a.AppID, State: "stopped", Tasks: 4, Lag: 3, Time: waits + "an instance to run its task"}) || in.Committed != nil || in.Watermark != nil {
		t.Errorf("before the first run: %+v", r)
	}
	listed, err := testrig.Admin(t, a.Brokers).ListTopics(a.Context())
	a.Check(err)
	if listed.Has(a.Topic("manifest")) || listed.Has(a.Topic("dlq")) {
		t.Error("looking created a topic")
	}

	a.Check(a.Run(config.UntilEnd))
	send(2)
	if r, in := look(); r.App.Lag != 2 || len(r.Inputs) != 4 || *in.Committed != 3 || in.End != 5 || in.Owner != nil || !in.Watermark.Equal(at) {
		t.Errorf("while stopped: %+v", r)
	}

	a.Standbys = 1
	for _, a.InstanceID = range []string{"one", "two"} {
		a.Start()
	}
	testrig.Eventually(t, livetest.Patience, func() error {
		r, _ := look()
		if !strings.Contains(r.App.Time, "waits for a newer record") || r.App != (status.App{App: a.AppID, State: "running", Members: 2, Tasks: 4, Time: r.App.Time}) || r.Members[0].Member != "one" || r.Members[0].Active != 2 ||
			slices.ContainsFunc(r.Inputs, func(in status.Input) bool {
				return in.Owner == nil || in.Topic != a.Topic("input") && (len(in.Standbys) != 1 || in.Standbys[0] == *in.Owner)
			}) {
			return fmt.Errorf("while running: %+v", r)
		}
		return nil
	})
}

func TestABurstOfFailuresShowsUntilARecordPasses(t *testing.T) {
	t.Parallel()
	a := livetest.New(t, testrig.Brokers(t), wordcount.App().Topology)
	expect := func(letters int64, failing bool, lines ...string) {
		t.Helper()
		for _, line := range lines {
			a.Send("input", 0, kgo.StringRecord(line))
		}
		a.Check(a.Run(config.UntilEnd))
		report, err := status.Of(a.Context(), a.Client(), &a.Settings, a.Graph())
		a.Check(err)
		if report.App.DeadLetters != letters || report.App.Failing != failing || report.Inputs[0].Failing != failing {
			t.Fatalf("the status is %+v, and %+v", report.App, report.Inputs[0])
		}
	}
	expect(1, false, "good", "\xff")
	var burst []*kgo.Record
	for range 2000 {
		burst = append(burst, kgo.StringRecord("\xff"))
	}
	a.Send("input", 0, burst...)
	expect(2001, true)
	expect(2001, false, "good")
}
