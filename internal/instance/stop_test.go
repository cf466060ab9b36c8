package instance_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

func TestAHungHandlerDoesNotCostTheLocalState(t *testing.T) {
	a := newApp(t)
	a.settings.Threads = 2
	hung, release := make(chan struct{}), make(chan struct{})
	var hasHung atomic.Bool
	a.define = func(t *processor.Topology) {
		lines := input.Read(t).Filter(func(_, line string) bool {
			if line == "hang" && !hasHung.Swap(true) {
				close(hung)
				<-release
			}
			return true
		})
		lines.To(echo)
		processor.Aggregate(words(lines), counts, processor.Sum).To(output)
	}
	dir := t.TempDir()
	first := a.start(onDisk(dir))
	a.send(distinct(500)...)
	a.awaitExact()
	a.send("hang")
	<-hung
	a.awaitPhrase(first.logged, "go on with the task input/")
	expectPhrases(t, first.logged(), "has not returned")
	first.cancel()
	expectPhrases(t, fmt.Sprint(first.wait()), "did not return, in the tasks [input/")

	var restored atomic.Int64
	second := a.start(onDisk(dir), func(s *config.Settings) {
		s.Hooks.OnRestore = func(r config.Restore) { restored.Add(r.Records) }
	})
	a.awaitExact()
	close(release) // it returns to a closed DB, and does no harm
	a.send("a b")
	a.awaitExact()
	second.stop()
	expectNoPhrase(t, second.logged(), "damaged")
	if n := restored.Load(); n > 2 { // a marker in each partition
		t.Errorf("the second run replayed %d offsets", n)
	}
}

// refusing returns an app whose broker answers each request of a kind with a response.
func refusing(t *testing.T, key kmsg.Key, armed *atomic.Bool, respond func(kmsg.Request) kmsg.Response) *app {
	t.Parallel()
	cluster := testrig.Fake(t)
	cluster.ControlKey(key.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if !armed.Load() {
			return nil, nil, false
		}
		return respond(request), nil, true
	})
	return newAppOn(t, cluster.ListenAddrs())
}

func TestALastCommitThatFailsIsReported(t *testing.T) {
	var (
		armed atomic.Bool
		i     *run
	)
	a := refusing(t, kmsg.EndTxn, &armed, func(request kmsg.Request) kmsg.Response {
		i.cancel()
		testrig.Eventually(t, patience, func() error {
			if !strings.Contains(i.logged(), "stopping") {
				return errors.New("it is not stopping")
			}
			return nil
		})
		response := request.ResponseKind().(*kmsg.EndTxnResponse)
		response.ErrorCode = kerr.InvalidTxnState.Code
		return response
	})
	i = a.start()
	a.send("a b")
	a.awaitExact()
	armed.Store(true)
	a.send("a c")
	expectPhrases(t, fmt.Sprint(i.wait()), "the last commit failed", "INVALID_TXN_STATE")
	armed.Store(false)
	a.runToEnd()
	a.expectExact()
}

func TestALeaveThatFailsIsReported(t *testing.T) {
	var armed atomic.Bool
	armed.Store(true)
	a := refusing(t, kmsg.LeaveGroup, &armed, func(request kmsg.Request) kmsg.Response {
		response := request.ResponseKind().(*kmsg.LeaveGroupResponse)
		response.ErrorCode = kerr.UnknownServerError.Code
		return response
	})
	i := a.start()
	a.send("a b")
	a.awaitExact()
	i.cancel()
	expectPhrases(t, fmt.Sprint(i.wait()), "could not leave its group", "UNKNOWN_SERVER_ERROR")
}

// A cue is a log that calls a function when it is given a phrase.
type cue struct {
	phrase string
	then   func()
}

func (c cue) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.phrase) {
		c.then()
	}
	return len(line), nil
}

func TestAnInstanceThatIsStoppedAsItStartsAgainLeaves(t *testing.T) {
	a := newApp(t)
	a.define = func(t *processor.Topology) { processor.Count(input.Read(t), counts).To(output) }
	a.run = func(ctx context.Context, settings config.Settings, define func(*processor.Topology)) error {
		ctx, stop := context.WithCancel(ctx)
		defer stop()
		settings.Logger = slog.New(slog.NewTextHandler(cue{"starting again", stop}, nil))
		return processor.Run(ctx, settings, define)
	}
	i := a.start()
	a.awaitBalance(1)
	for partition := range int32(2) { // one is not at its home, so the input comes to be carried
		testrig.ProduceTo(t, a.brokers, a.topic("input"), partition, kgo.KeyStringRecord("key", "line"))
	}
	a.check(i.wait())
	a.check(group.CheckStopped(t.Context(), testrig.Client(t, a.brokers), a.settings.AppID))
}
