package lines_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/lines"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// A site has an app whose input is "in".
type site struct {
	*simrig.Rig
	app simrig.App
}

func newSite(t *testing.T, app simrig.App) *site {
	s := &site{simrig.New(t), app}
	s.Kafka.Create("app-in", 3, false)
	return s
}

func numbers(name string, options ...kstore.Option) *kstore.Definition[string, int64] {
	return kstore.Define(name, codec.String, codec.Int64, options...)
}

func sums(options ...kstore.Option) simrig.App {
	return func(t *processor.Topology) {
		processor.Aggregate(simrig.Numbers("in").Read(t), numbers("sums", options...), processor.Sum).To(simrig.Numbers("out").StampEventTime())
	}
}

func number(key string, n, time int64) record.Raw {
	value, _ := codec.Int64.Append(nil, n)
	return record.Raw{Key: []byte(key), Value: value, Time: time}
}

func (s *site) send(key string, n, time int64) { s.Produce("app-in", number(key, n, time)) }

func (s *site) run() {
	s.T.Helper()
	s.Check(s.RunApp(s.app, config.UntilEnd))
}

func (s *site) tryDump(store string) (string, error) {
	var out strings.Builder
	client, mover := s.Mover(s.app)
	found, err := lines.Find(mover.Graph, store)
	if err == nil {
		err = s.Do(client, func(ctx context.Context) error {
			return lines.Dump(ctx, mover, found, task.PolicyOf(&s.Settings), &out)
		})
	}
	return out.String(), err
}

func (s *site) dump(store string) []string {
	s.T.Helper()
	out, err := s.tryDump(store)
	s.Check(err)
	return slices.Sorted(slices.Values(strings.Fields(out)))
}

func (s *site) has(store string, want ...string) {
	s.T.Helper()
	if got := s.dump(store); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		s.T.Errorf("%s has\n%s\nwant\n%s", store, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (s *site) tryLoad(store string, text ...string) error {
	client, mover := s.Mover(s.app)
	return s.Do(client, func(ctx context.Context) error {
		source := feed.Source{Name: "file", Reader: strings.NewReader(strings.Join(text, "\n"))}
		planned, _, err := lines.Prepare(ctx, mover, move.Options{}, mover.Graph.Store(store), source)
		if err != nil {
			return err
		}
		return planned.Execute(ctx)
	})
}

func (s *site) load(store string, text ...string) {
	s.T.Helper()
	s.Check(s.tryLoad(store, text...))
}

func (s *site) refused(err error, phrase string) {
	s.T.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		s.T.Errorf("got %v, want a refusal with %q", err, phrase)
	}
}

func line(key string, value int64) string { return fmt.Sprintf(`{"key":%q,"value":%d}`, key, value) }

func (s *site) changelog(store string) string {
	topics := s.Kafka.Topics()
	return topics[slices.IndexFunc(topics, func(name string) bool { return strings.HasPrefix(name, "app-"+store+"-changelog") })]
}
