package replay_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/replay"
	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

type app struct {
	*livetest.App
	t *testing.T
}

func newApp(t *testing.T, topology func(*processor.Topology)) app {
	t.Parallel()
	return app{livetest.New(t, testrig.Brokers(t), topology), t}
}

func (a app) prepare(from string, keepState bool) (*replay.Plan, error) {
	parsed, err := tail.ParseFrom(from)
	a.Check(err)
	return replay.Prepare(a.Context(), a.Client(), &a.Settings, a.Graph(), replay.Options{From: parsed, KeepState: keepState})
}

func (a app) tryReplay(ctx context.Context, from string, keepState bool) (*replay.Plan, error) {
	p, err := a.prepare(from, keepState)
	if err != nil {
		return nil, err
	}
	return p, p.Execute(ctx)
}

func (a app) replay(from string) *replay.Plan {
	a.t.Helper()
	p, err := a.tryReplay(a.Context(), from, false)
	a.Check(err)
	return p
}

func (a app) run() {
	a.t.Helper()
	a.Check(a.Run(config.UntilDrained))
}

// results returns each key's last output from where a plan says the new ones begin.
func (a app) results(since *replay.Plan) map[string]string {
	last := map[string]string{}
	for _, r := range a.Read("output") {
		if since == nil || !slices.ContainsFunc(since.Outputs, func(o replay.Output) bool {
			return o.Topic == r.Topic && o.Partition == r.Partition && r.Offset < o.From
		}) {
			last[string(r.Key)] = string(r.Value)
		}
	}
	return last
}

func (a app) expect(since *replay.Plan, want map[string]string) {
	a.t.Helper()
	if got := a.results(since); !maps.Equal(got, want) || len(got) == 0 {
		a.t.Fatalf("the results are\n%v\nand should be\n%v", got, want)
	}
}

func (a app) grow(partitions int) {
	admin := testrig.Admin(a.t, a.Brokers)
	_, err := admin.UpdatePartitions(a.Context(), partitions, a.Topic("input"))
	a.Check(err)
	testrig.Eventually(a.t, livetest.Patience, func() error {
		ends, err := admin.ListEndOffsets(a.Context(), a.Topic("input"))
		if err != nil || ends.Error() != nil || len(ends[a.Topic("input")]) != partitions {
			return fmt.Errorf("the partitions are %v (%w)", ends, err)
		}
		return nil
	})
}

func lines(texts ...string) (records []*kgo.Record) {
	for _, text := range texts {
		records = append(records, kgo.StringRecord(text))
	}
	return records
}

func totals(counts map[string]int) map[string]string {
	values := map[string]string{}
	for word, count := range counts {
		values[word] = fmt.Sprintf(`{"word":%q,"count":%d}`, word, count)
	}
	return values
}

var firstPost = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)

const postsPerPartition = 40

// posts returns a partition's input from an offset on, a record a second. Word
// count takes them as plain text.
func posts(partition int32, from int) (records []*kgo.Record) {
	random := rand.New(rand.NewPCG(uint64(partition), 1))
	for i := range postsPerPartition {
		at := firstPost.Add(time.Duration(i) * time.Second)
		value := fmt.Appendf(nil, `{"ts":%d,"text":"%c %c"}`, at.UnixMilli(), 'a'+random.IntN(4), 'a'+random.IntN(12))
		records = append(records, &kgo.Record{Value: value, Timestamp: at})
	}
	return records[from:]
}
