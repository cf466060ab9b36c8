package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
)

// A Runner runs cells of one app.
type Runner struct {
	// Settings are the user's. With no brokers, each cell has an embedded one.
	Settings config.Settings
	// Command starts an instance, and later flags override its own.
	Command   []string
	Build     func() (*plan.Graph, error)
	Generator feed.Generator
	// Output is the topology's name for the topic of results.
	Output     string
	LastPerKey bool
	// FixHop keeps windows closing every two seconds, however long they are.
	FixHop bool
	// Steady is the length of the steady phase. The load goes on half as long again.
	Steady time.Duration
}

// A trial is one cell on its way. It has an app ID of its own, and deletes its topics.
type trial struct {
	*Runner
	knobs
	settings  config.Settings
	graph     *plan.Graph
	client    *franz.Client
	dir       string
	instances []*instance
	observer  observer
}

// Run measures one cell.
func (r *Runner) Run(ctx context.Context, cell Cell) (result Result, err error) {
	t := &trial{Runner: r, settings: r.Settings}
	t.settings.AppID += "-bench-" + strings.ToLower(rand.Text()[:8])
	if t.knobs, err = r.read(cell); err != nil {
		return result, err
	}
	if len(t.settings.Brokers) == 0 {
		broker, err := embedded.Start(embedded.Options{})
		if err != nil {
			return result, err
		}
		defer broker.Close()
		t.settings.Brokers = []string{broker.Addr()}
		t.args = append(t.args, "--brokers", broker.Addr())
	}
	if t.client, err = franz.Connect(ctx, &t.settings); err != nil {
		return result, err
	}
	defer t.client.Close()
	if t.dir, err = os.MkdirTemp("", "weir-bench-"); err != nil {
		return result, err
	}
	defer t.tidy(context.WithoutCancel(ctx))

	if result, err = t.measure(ctx); err == nil {
		result.Accuracy, err = t.judge(ctx)
	}
	result.Cell = cell
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	return result, err
}

// newInstance has no idle timeout, by which a fault could change the results.
func (t *trial) newInstance(appID string) *instance {
	i := &instance{
		dir:     filepath.Join(t.dir, strconv.Itoa(len(t.instances))),
		command: slices.Concat(t.Command, t.args, []string{"--app-id", appID, "--idle-timeout", "0", "--idle-advance=false", "--start", "earliest", "--keep-place=false", "--stamp-input-time"}),
	}
	t.instances = append(t.instances, i)
	return i
}

// judge finishes the cell's app, runs a new one on the same input, and compares them.
func (t *trial) judge(ctx context.Context) (a Accuracy, err error) {
	for _, i := range t.instances {
		i.signal(syscall.SIGTERM)
	}
	reference, args := t.settings, []string{"--drain", "--redis", "off"}
	reference.AppID += "-reference"
	for _, input := range t.graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && len(t.Writers) == 0 }) {
		args = append(args, "--topics", input.Name+"="+input.Kafka)
	}
	last, calm := t.instances[0], t.newInstance(reference.AppID)
	if err := errors.Join(last.start(ctx, "--drain"), calm.start(ctx, args...)); err != nil {
		return a, err
	}
	if err := errors.Join(last.wait(), calm.wait()); err != nil {
		return a, err
	}
	got, gotErr := readDigest(ctx, &t.settings, t.settings.Topic(t.Output))
	want, err := readDigest(ctx, &reference, reference.Topic(t.Output))
	if t.LastPerKey {
		return compareLast(got, want), errors.Join(gotErr, err)
	}
	return compare(got, want), errors.Join(gotErr, err)
}

func (t *trial) tidy(ctx context.Context) {
	for _, i := range t.instances {
		i.signal(syscall.SIGKILL)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	admin, id := kadm.NewClient(t.client.Client), t.settings.AppID
	topics, err := admin.ListTopics(ctx)
	if err == nil {
		_, err = admin.DeleteTopics(ctx, slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, id+"-") })...)
	}
	if err = errors.Join(err, os.RemoveAll(t.dir)); err != nil {
		t.settings.Log().Warn(fmt.Sprintf("could not delete all of %s and the topics %s-*", t.dir, id), "error", err)
	}
}
