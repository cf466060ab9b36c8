package cli

import (
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

func TestRunOnFilesPrintsTheLastResultOfEachKey(t *testing.T) {
	s := newShell(t)
	s.stdin = strings.NewReader("10 1\n9 1")
	profile := filepath.Join(t.TempDir(), "cpu")
	out := s.ok("run", "sums", "--input", s.file("a", "\ufeffb 1\r\n\r\na 2\r\n"), "--input", "-", s.file("b", "b 4"),
		"--set", "factor=10", "--cpuprofile", profile)
	s.same(out, `{"key":"a","value":20}`, `{"key":"b","value":50}`, `{"key":"9","value":10}`, `{"key":"10","value":10}`)
	if info, err := os.Stat(profile); err != nil || info.Size() == 0 {
		t.Errorf("no profile: %v", err)
	}
}

func TestRunOnFilesLeavesTheConfiguredClusterAndStateAlone(t *testing.T) {
	s := newShell(t).withBroker()
	config := s.file("weir.yaml", "start: latest\ntopics: {input: orders}\nidle-advance: true")
	s.same(s.ok("run", "sums", "--input", s.file("a", "a 1"), "--config", config), `{"key":"a","value":1}`)
	topics, err := testrig.Admin(t, s.brokers()).ListTopics(t.Context())
	state, stateErr := os.ReadDir(s.env["WEIR_STATE_DIR"])
	if err != nil || stateErr != nil || len(topics)+len(state) > 0 {
		t.Errorf("topics %v, state %v: %v", topics.Names(), state, errors.Join(err, stateErr))
	}
}

func TestRunOnFilesAccountsForWhatItCouldNotUse(t *testing.T) {
	s := newShell(t)
	path := s.file("a", "a 1\na \xff\na \x1b[2Jmany\na 2")
	j := s.start("run", "sums", "--input", path)
	s.same(j.exits(exitSuccess, "skipped 1 of 4 rows", path+":2: not valid UTF-8", "--encoding",
		"1 record could not be processed", `"a \u001b[2Jmany"`, "expected integer"), `{"key":"a","value":3}`)
	s.start("run", "sums", "--input", path, "--on-error", "stop").exits(exitFailure, "expected integer")
}

func TestRunOnFilesLetsNoTopicFallIdle(t *testing.T) {
	graph, err := plan.Build(neverIdle(func(t *processor.Topology) {
		lines := processor.NewTopic("input", codec.String, codec.String).WithIdleTimeout(time.Second).Read(t)
		windows.Count(lines, kstore.Define("counts", codec.String, codec.Int64), windows.Tumbling{Size: time.Second})
	}))
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range graph.Topics {
		if timeout := topic.IdleTimeoutUnder(0); timeout != 0 {
			t.Errorf("%s is idle after %v", topic.Name, timeout)
		}
	}
}

func TestRunOnFilesNeedsNoneOfTheTopicsThatAScriptNames(t *testing.T) {
	s, named := newShell(t), sums()
	named.Name, named.Topology = "named", withTopics(named.Topology, func(t *plan.Topic) {
		if t.IsInput() {
			t.Named = "orders"
		}
	})
	s.apps = []App{named}
	s.start("describe", "named").exits(exitUsage, "sql.Configure")
	s.same(s.ok("run", "named", "--input", s.file("a", "a 1"), "--topics", "input=orders"), `{"key":"a","value":1}`)
}

func TestRunOnAnEmptyFilePrintsNothing(t *testing.T) {
	s := newShell(t)
	s.same(s.ok("run", "sums", "--input", s.file("empty", "")))
}

func TestAFileTooLargeForTheEmbeddedBrokerIsRefusedUnread(t *testing.T) {
	s := newShell(t)
	path := s.file("huge", "")
	if err := os.Truncate(path, embeddedCapacity+1); err != nil {
		t.Fatal(err)
	}
	s.start("run", "sums", "--input", path).exits(exitFailure, "too large for the embedded broker", "weir load sums FILE")
}

func TestAStreamTooLargeForTheEmbeddedBrokerIsCutOff(t *testing.T) {
	s := newShell(t).withBroker()
	p := &program{apps: []App{sums()}, stdin: strings.NewReader(strings.Repeat("a 1\n", 1000)), stderr: io.Discard,
		getenv: func(name string) string { return s.env[name] }}
	c, err := p.newCall(appCommand{}, nil, &settingFlags{})
	if err != nil {
		t.Fatal(err)
	}
	job, err := c.planLoad(fileFlags{paths: []string{standardInput}}, 30)
	if err != nil {
		t.Fatal(err)
	}
	if loaded, err := job.run(t.Context()); err == nil || !strings.Contains(err.Error(), "too large") || loaded[0].Records != 10 {
		t.Errorf("got %v, %v", loaded, err)
	}
}

func TestDemoRunsUntilSignalled(t *testing.T) {
	j := newShell(t).start("run", "sums", "--demo", "--keys", "2", "--rate", "200")
	j.awaitOutput(`{"key":"k1","value":`)
	j.signal()
	if out := j.exits(exitSuccess); strings.Contains(out, "k2") {
		t.Errorf("more than two keys:\n%s", out)
	}
}

func TestLoadRunAndTailOnACluster(t *testing.T) {
	s := newShell(t).withBroker()
	follower := s.start("tail", "sums")
	path := s.file("a", "a 1\nb 2\na 3\nwrong\n")
	if loaded := parseLines[loadedFile](t, s.ok("load", "sums", path)); len(loaded) != 1 || loaded[0] != (loadedFile{path, 4, 0}) {
		t.Errorf("loaded %v", loaded)
	}
	s.ok("run", "sums", "--until-end")

	instance := s.start("run", "sums")
	s.ok("load", "sums", s.file("b", "b 40"))
	follower.awaitOutput("42\n")
	instance.signal()
	follower.signal()
	instance.exits(exitSuccess)
	follower.exits(exitSuccess)
	s.ok("run", "sums", "--drain")

	last := map[string]int{}
	for _, r := range parseLines[struct {
		Key   string
		Value int
	}](t, s.ok("tail", "sums", "--until-end", "--meta")) {
		last[r.Key] = r.Value
	}
	if !maps.Equal(last, map[string]int{"a": 4, "b": 42}) {
		t.Errorf("the totals are %v", last)
	}
	if dead := s.ok("tail", "sums", "--until-end", "--meta", "--topic", "dlq"); !strings.Contains(dead, `"value":"wrong","headers":{`) ||
		!strings.Contains(dead, `"weir-topic":"sums-input"`) {
		t.Errorf("the dead letters are %s", dead)
	}
}

// Not parallel: the limit is the process's.
func TestMemorySetsTheRuntimesLimit(t *testing.T) {
	s := (&shell{T: t, env: map[string]string{"WEIR_STATE_DIR": t.TempDir()}}).withBroker()
	j := s.start("run", "sums", "--memory", "400MiB")
	want := int64(500 << 20)
	if state.OffHeap { // Pebble's quarter of the budget is then not Go's
		want = 400 << 20
	}
	testrig.Eventually(t, patience, func() error {
		if debug.SetMemoryLimit(-1) != want {
			return errors.New("the limit is not set")
		}
		return nil
	})
	j.signal()
	j.exits(exitSuccess)
}
