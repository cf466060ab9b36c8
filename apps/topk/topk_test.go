package topk_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/processor/processortest"
)

var defaults = apptest.Windows{Size: 10 * time.Second, Hop: 2 * time.Second, Grace: 2 * time.Second}

func TestAgreesWithReference(t *testing.T) {
	records := apptest.Generate(topk.App(), feed.Options{Keys: 150, Skew: 0.5, Seed: 1}, 400, 100*time.Millisecond)
	apptest.Disorder(records, 15, 1)
	for _, partitions := range []int{1, 7} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			d := apptest.RunRoughly(t, topk.App(), records, partitions)
			apptest.Equal(t, apptest.Output(d), apptest.TopK(records, defaults, 5))
			if n := d.StoredEntries(); n > 0 {
				t.Errorf("%d entries outlived their windows", n)
			}
		})
	}
}

func TestAgreesWithReferenceOnLatePosts(t *testing.T) {
	app := apptest.With(t, topk.App(), "window=3s", "hop=700ms", "grace=0s", "k=40")
	records := apptest.Generate(app, feed.Options{Keys: 100, Skew: 1, Seed: 2}, 400, 100*time.Millisecond)
	apptest.Disorder(records, 50, 2)
	want := apptest.TopK(records, apptest.Windows{Size: 3 * time.Second, Hop: 700 * time.Millisecond}, 40)
	apptest.Equal(t, apptest.Output(apptest.Run(t, app, records)), want)
}

func TestWindowComesOutAsSoonAsItCloses(t *testing.T) {
	app := apptest.With(t, topk.App(), "hop=10s", "k=2")
	d := processortest.New(t, app.Topology)
	apptest.Send(d, apptest.MustParse(t, app, `{"ts":10000,"text":"b c É"}
		{"ts":19999,"text":"é, a"}
		{"ts":21999,"text":"..."}`))
	if rows := apptest.Output(d); len(rows) > 0 {
		t.Fatalf("got %v within the grace", rows)
	}
	apptest.Send(d, apptest.MustParse(t, app, `{"ts":22000,"text":""}
		{"ts":19999,"text":"too late for this"}`))
	apptest.Equal(t, apptest.Output(d), []apptest.Row{
		{Key: "10000", Value: `{"start":10000,"end":20000,"top":[{"word":"é","count":2},{"word":"a","count":1}]}`},
	})
	if late := processortest.Read(d, processortest.Late); len(late) != 1 {
		t.Errorf("got %v, want the late post once", late)
	}
	d.Drain()
	if len(apptest.Output(d)) > 0 {
		t.Error("a window with no token has a row")
	}
}

func TestBadPostsAreSkippedOrDeadLetters(t *testing.T) {
	for line, reason := range map[string]string{
		`{"text":"a"}`:          `no "ts"`,
		`{"ts":1}`:              `no "text"`,
		`{"ts":-1,"text":"a"}`:  "before 1970",
		`{"ts":1.5,"text":"a"}`: "not a whole number",
		`{"ts":1,"text":"a","x":` + strings.Repeat("[", 900_000): "nests more than",
	} {
		apptest.ExpectDeadLetter(t, topk.App(), feed.Record{Value: []byte(line)}, reason)
		apptest.ExpectBadRow(t, topk.App(), `{"ts":1.0,"text":"a"}`, line, reason)
	}
	apptest.ExpectDeadLetter(t, topk.App(), feed.Record{}, `no "ts"`)
	apptest.ExpectBadRow(t, topk.App(), `{"ts":1,"text":"a"}`, strings.Repeat("a", feed.MaxLine+1), "limit of 1 MB")
}
