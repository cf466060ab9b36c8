package sqlapp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/sql"
)

const (
	patience = 2 * time.Minute
	// asProgram is set for a child, which is then a user's program and runs no test.
	asProgram = "SQLAPP_TEST_PROGRAM"
)

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		cli.Main(Files(sql.Function2("count_char", func(text, char string) (int64, error) { return int64(strings.Count(text, char)), nil })))
	}
	os.Exit(m.Run())
}

// A shell runs commands in a folder of its own.
type shell struct {
	*testing.T
	dir, stdin string
	env        []string
}

func newShell(t *testing.T) *shell {
	t.Parallel()
	return &shell{T: t, dir: t.TempDir(), env: []string{asProgram + "=1", "WEIR_STATE_DIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}}
}

// withBroker gives every later command a broker.
func (s *shell) withBroker() *shell {
	s.env = append(s.env, "WEIR_BROKERS="+s.broker())
	return s
}

func (s *shell) broker() string {
	broker, err := embedded.Start(embedded.Options{})
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(broker.Close)
	return broker.Addr()
}

func (s *shell) write(name string, lines ...string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(strings.Join(lines, "\n")), 0o600); err != nil {
		s.Fatal(err)
	}
}

func (s *shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	s.Cleanup(cancel)
	program, err := os.Executable()
	if err != nil {
		s.Fatal(err)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stdin = s.dir, s.env, strings.NewReader(s.stdin)
	return cmd
}

// An outcome is that of a command which has ended.
type outcome struct {
	*testing.T
	stdout, stderr string
	code           int
}

// run splits its line at spaces, and adds the other arguments as they are.
func (s *shell) run(line string, more ...string) outcome {
	var stdout, stderr bytes.Buffer
	cmd := s.command(append(strings.Fields(line), more...)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.Fatal(err)
	}
	return outcome{s.T, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (s *shell) ok(line string, more ...string) outcome {
	s.Helper()
	return s.run(line, more...).exits(0)
}

// exits checks the code, and that standard error holds each message.
func (o outcome) exits(code int, messages ...string) outcome {
	o.Helper()
	if o.code != code {
		o.Fatalf("exit code %d, not %d:\n%s", o.code, code, o.stderr)
	}
	holds(o.T, o.stderr, messages...)
	return o
}

func (o outcome) lines() []string {
	return strings.FieldsFunc(o.stdout, func(r rune) bool { return r == '\n' })
}

func (o outcome) prints(lines ...string) {
	o.Helper()
	if !slices.Equal(o.lines(), lines) {
		o.Errorf("got\n%swant\n%s\n%s", o.stdout, strings.Join(lines, "\n"), o.stderr)
	}
}

func (o outcome) mentions(texts ...string) {
	o.Helper()
	holds(o.T, o.stdout, texts...)
}

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %s in:\n%s", part, text)
		}
	}
}

// serve starts an instance that runs until the test ends, and returns its URL.
func (s *shell) serve(file string) (url string) {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		s.Fatal(err)
	}
	cmd := s.command("run", file)
	cmd.Stderr = log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = cmd.Wait() }) // the test's context kills it
	testrig.Eventually(s, patience, func() error {
		text, err := os.ReadFile(log.Name())
		url = string(regexp.MustCompile(`http://127[\d.]+:\d+`).Find(text))
		if url == "" {
			return errors.Join(err, fmt.Errorf("no URL in:\n%s", text))
		}
		return nil
	})
	return url
}

// await repeats a command until it prints a text.
func (s *shell) await(text, line string, more ...string) {
	s.Helper()
	testrig.Eventually(s, patience, func() error {
		if o := s.run(line, more...); !strings.Contains(o.stdout, text) {
			return fmt.Errorf("%s: no %s in:\n%s%s", line, text, o.stdout, o.stderr)
		}
		return nil
	})
}

// table declares one on Kafka, in JSON unless the options say otherwise.
func table(name, columns string, options ...string) string {
	all := strings.Join(append([]string{"'topic' = '" + name + "'"}, options...), ", ")
	if !strings.Contains(all, "'connector'") {
		all += ", 'connector' = 'kafka'"
	}
	if !strings.Contains(all, "format'") {
		all += ", 'format' = 'json'"
	}
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);", name, columns, all)
}

const timed = ", ts TIMESTAMP(3), WATERMARK FOR ts AS ts"
