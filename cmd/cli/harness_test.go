package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

const patience = time.Minute

// sums adds up the lines "KEY NUMBER" by key, each multiplied by a parameter.
func sums() App {
	factor := int64(1)
	return App{
		Name:       "sums",
		Params:     feed.Params{feed.NewParam(&factor, "factor", "multiplies each number")},
		Parser:     feed.EachLine,
		LastPerKey: true,
		Topology: func(t *processor.Topology) {
			lines := processor.NewTopic("input", codec.String, codec.String).Read(t)
			numbers := processor.Map(lines, func(_, line string) (key string, n int64, err error) {
				_, err = fmt.Sscan(line, &key, &n)
				return key, n * factor, err
			})
			processor.Aggregate(numbers, kstore.Define("totals", codec.String, codec.Int64), processor.Sum).
				To(processor.NewTopic("output", codec.String, codec.Int64))
		},
		Generator: feed.Generator{Keys: 5, New: func(options feed.Options) func(time.Time) feed.Record {
			ranks := feed.NewZipf(options.Rand(), options.Keys, options.Skew)
			return func(at time.Time) feed.Record {
				key := "k" + strconv.Itoa(ranks.Next())
				return feed.Record{Key: []byte(key), Value: fmt.Appendf(nil, "%s 1 %d", key, at.UnixMilli())}
			}
		}},
	}
}

// bare has nothing but a name and a topology.
func bare() App {
	return App{Name: "bare", Topology: func(t *processor.Topology) {
		processor.NewTopic("input", codec.Bytes, codec.Bytes).Read(t).To(processor.NewTopic("copies", codec.Bytes, codec.Bytes))
	}}
}

// A shell runs commands in this process.
type shell struct {
	*testing.T
	env   map[string]string
	stdin io.Reader
	apps  []App // beside the usual ones
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	// GOMEMLIMIT keeps commands from changing a limit that all tests share.
	return &shell{T: t, env: map[string]string{"WEIR_STATE_DIR": t.TempDir(), "GOMEMLIMIT": "off"}}
}

// withBroker gives every later command a broker.
func (s *shell) withBroker() *shell {
	broker, err := embedded.Start(embedded.Options{})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(broker.Close)
	s.env["WEIR_BROKERS"] = broker.Addr()
	return s
}

func (s *shell) brokers() []string { return []string{s.env["WEIR_BROKERS"]} }

func (s *shell) file(name, content string) string {
	path := filepath.Join(s.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
	return path
}

type job struct {
	*testing.T
	stdout, stderr lockedBuffer
	signal         context.CancelFunc
	done           chan struct{}
	code           int
}

func (s *shell) start(args ...string) *job {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	j := &job{T: s.T, signal: cancel, done: make(chan struct{})}
	p := &program{name: "weir", apps: append([]App{sums(), bare()}, s.apps...), stdin: s.stdin, stdout: &j.stdout, stderr: &j.stderr,
		getenv: func(name string) string { return s.env[name] }}
	go func() {
		defer close(j.done)
		j.code = p.execute(ctx, args)
	}()
	s.Cleanup(func() {
		cancel()
		<-j.done
	})
	return j
}

// exits waits for an exit code, and for standard error to hold each message.
func (j *job) exits(code int, messages ...string) (stdout string) {
	j.Helper()
	<-j.done
	if j.code != code {
		j.Fatalf("exit code %d, not %d:\n%s", j.code, code, &j.stderr)
	}
	for _, message := range messages {
		if !strings.Contains(j.stderr.String(), message) {
			j.Errorf("standard error lacks %q:\n%s", message, &j.stderr)
		}
	}
	return j.stdout.String()
}

func (j *job) awaitOutput(text string) {
	j.Helper()
	testrig.Eventually(j, patience, func() error {
		if !strings.Contains(j.stdout.String(), text) {
			return fmt.Errorf("no %q in:\n%s\n%s", text, &j.stdout, &j.stderr)
		}
		return nil
	})
}

func (s *shell) ok(args ...string) (stdout string) {
	s.Helper()
	return s.start(args...).exits(exitSuccess)
}

func (s *shell) same(got string, lines ...string) {
	s.Helper()
	if want := strings.Join(lines, "\n"); strings.TrimSuffix(got, "\n") != want {
		s.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func parseLines[T any](t testing.TB, text string) (values []T) {
	t.Helper()
	for line := range strings.Lines(text) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		values = append(values, value)
	}
	return values
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
