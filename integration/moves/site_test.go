//go:build integration

package moves

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const patience = 3 * time.Minute

// A site is one ID of the app. All get the same input, as far as they are sent it.
type site struct {
	t       *testing.T
	brokers []string
	id      string
	disk    string
	random  *rand.Rand
	sent    int
}

func newSite(t *testing.T) *site {
	s := &site{t: t, brokers: testrig.Kafka(t), id: testrig.AppID(t), disk: t.TempDir(), random: rand.New(rand.NewPCG(1, 1))}
	admin := testrig.Admin(t, s.brokers)
	t.Cleanup(func() { // they are many
		topics, _ := admin.ListTopics(context.Background())
		_, _ = admin.DeleteTopics(context.Background(), slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, s.id) })...)
	})
	testrig.CreateTopic(t, s.brokers, s.input(), 2)
	return s
}

func (s *site) input() string { return s.id + "-input" }

func (s *site) send(count int) {
	var records []*kgo.Record
	for range count {
		s.sent++
		value, _ := codec.Int64.Append(nil, int64(s.sent))
		at := apptest.Start.Add(time.Duration(s.sent) * 20 * time.Millisecond)
		records = append(records, &kgo.Record{Key: fmt.Append(nil, "k", s.random.IntN(30)), Value: value, Timestamp: at})
	}
	testrig.Produce(s.t, s.brokers, s.input(), records...)
}

func (s *site) start(args ...string) *testrig.Process {
	return apptest.StartProgram(s.t, append(slices.Clip(args), "--brokers", strings.Join(s.brokers, ","), "--app-id", s.id)...)
}

// run has no idle timeout, by which a slow machine could make records late.
func (s *site) run(args ...string) *testrig.Process {
	return s.start(append([]string{"run", "--state-dir", s.disk, "--idle-timeout", "0", "--partitions", "2"}, args...)...)
}

func (s *site) finish(p *testrig.Process) (stdout string) {
	s.t.Helper()
	if code := p.Wait(patience); code != 0 {
		s.t.Fatalf("exit code %d: %s", code, p.Stderr())
	}
	return p.Stdout()
}

func (s *site) awaitCommitted(instance *testrig.Process) {
	s.t.Helper()
	admin := testrig.Admin(s.t, s.brokers)
	testrig.Eventually(s.t, patience, func() error {
		if !instance.Running() {
			s.t.Fatalf("the app has stopped: %s", instance.Stderr())
		}
		offsets, _ := admin.FetchOffsets(s.t.Context(), s.id) // none, until the group exists
		done := 0
		for _, offset := range offsets[s.input()] {
			done += int(max(offset.At, 0))
		}
		if done < s.sent {
			return fmt.Errorf("%d records are committed, of %d", done, s.sent)
		}
		return nil
	})
}

func (s *site) stop(instance *testrig.Process) {
	s.t.Helper()
	s.awaitCommitted(instance)
	instance.Terminate()
	s.finish(instance)
}

// results returns each key's last, and those keys that should have come once and came again.
func (s *site) results() (rows []apptest.Row, repeated []string) {
	last := map[string]string{}
	for _, r := range testrig.ReadTopic(s.t, s.brokers, s.id+"-output") {
		key := string(r.Key)
		if _, had := last[key]; had && strings.HasPrefix(key, once) {
			repeated = append(repeated, key)
		}
		last[key] = string(r.Value)
	}
	for key, value := range last {
		rows = append(rows, apptest.Row{Key: key, Value: value})
	}
	return rows, repeated
}
