package cli

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// numbered returns the lines "KEY 1" to "KEY n".
func numbered(key string, n int) (lines string) {
	for i := range n {
		lines += fmt.Sprintln(key, i+1)
	}
	return lines
}

func (s *shell) expectInput(texts ...string) {
	s.Helper()
	var got []string
	for _, r := range testrig.ReadTopic(s, s.brokers(), "sums-input") {
		got = append(got, string(r.Value)+"\n")
	}
	slices.Sort(got)
	if want := slices.Sorted(strings.Lines(strings.Join(texts, ""))); !slices.Equal(got, want) {
		s.Errorf("the input has %d records, not %d: %q", len(got), len(want), got)
	}
}

// cutShort loads files and then text on standard input, which breaks at its end.
func (s *shell) cutShort(text string, files ...string) {
	s.Helper()
	s.stdin = io.MultiReader(strings.NewReader(text), iotest.ErrReader(errors.New("it broke")))
	s.start(slices.Concat([]string{"load", "sums"}, files, []string{"-"})...).exits(exitFailure, "it broke")
}

func (s *shell) rewrite(path, content string) {
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.Fatal(err)
	}
}

func TestALoadGoesOnAfterASignalAndIsNewOnceItHasFinished(t *testing.T) {
	s := newShell(t).withBroker()
	a, b := numbered("a", 3), numbered("b", 100)
	paths := []string{"load", "sums", s.file("a", a), s.file("b", b)}
	follower, j := s.start("tail", "sums", "--topic", "input"), s.start(append(paths, "--rate", "5")...)
	follower.awaitOutput(`"b 2"`)
	j.signal()
	before := parseLines[loadedFile](t, j.exits(exitFailure, "stopped before the end"))
	after := parseLines[loadedFile](t, s.ok(paths...))
	s.expectInput(a, b)
	if after[0].Records != 0 || before[1].Records+after[1].Records != 100 {
		t.Errorf("reported %v, and then %v", before, after)
	}
	s.ok(paths...)
	s.expectInput(a, b, a, b)
}

func TestALoadKnowsItsInputInAnyForm(t *testing.T) {
	whole := numbered("a", 100)
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(w, strings.ReplaceAll(whole, "\n", "\r\n"))
	_ = w.Close()
	for name, argument := range map[string]func(*shell) string{
		"piped":   func(s *shell) string { s.stdin = strings.NewReader(whole); return "-" },
		"a file":  func(s *shell) string { return s.file("a", whole) },
		"gzipped": func(s *shell) string { return s.file("a.gz", zipped.String()) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t).withBroker()
			s.cutShort(numbered("a", 10))
			s.cutShort(numbered("a", 41))
			s.start("load", "sums", argument(s)).exits(exitSuccess, "41 records")
			s.expectInput(whole)
		})
	}
}

func TestAnotherInputIsLoadedWholeAndLeavesTheUnfinishedOneToGoOn(t *testing.T) {
	s := newShell(t).withBroker()
	s.cutShort(numbered("a", 40))
	others := []string{numbered("b", 50), numbered("a", 5) + numbered("c", 50), numbered("a", 3)}
	for _, other := range others {
		s.ok("load", "sums", s.file("other", other))
	}
	s.ok("load", "sums", s.file("a", numbered("a", 100)))
	s.expectInput(append(others, numbered("a", 100))...)
}

func TestAFileThatIsNamedTwiceIsLoadedTwice(t *testing.T) {
	s := newShell(t).withBroker()
	whole := numbered("a", 50)
	path := s.file("a", whole)
	s.cutShort(numbered("a", 20), path)
	s.stdin = strings.NewReader(whole)
	s.ok("load", "sums", path, "-", path)
	s.expectInput(whole, whole, whole)
}

func TestAFileThatGrewGoesOn(t *testing.T) {
	s := newShell(t).withBroker()
	path := s.file("a", numbered("a", 30))
	s.cutShort("", path)
	s.rewrite(path, numbered("a", 50))
	s.ok("load", "sums", path)
	s.expectInput(numbered("a", 50))
}

func TestAnInputThatChangedIsRefusedUntilItIsLoadedAfresh(t *testing.T) {
	first := numbered("a", 40)
	for name, c := range map[string]struct {
		text  string
		moved bool
	}{
		"its first line":  {text: "x" + first},
		"shorter":         {text: numbered("a", 3)},
		"moved and later": {strings.Replace(first, "a 17", "x 17", 1), true},
		"moved and cut":   {numbered("a", 39), true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t).withBroker()
			path := s.file("a", first)
			s.cutShort("", path)
			if c.moved {
				path = s.file("b", "")
			}
			s.rewrite(path, c.text)
			s.start("load", "sums", path).exits(exitFailure, "40 records", "--afresh")
			s.expectInput(first)
			s.ok("load", "sums", path, "--afresh")
			s.ok("load", "sums", path)
			s.expectInput(first, c.text, c.text)
		})
	}
}

func TestALoadStartsOverInATopicThatWasMadeAgain(t *testing.T) {
	s := newShell(t).withBroker()
	path := s.file("a", numbered("a", 30))
	s.cutShort("", path)
	if _, err := testrig.Admin(t, s.brokers()).DeleteTopic(t.Context(), "sums-input"); err != nil {
		t.Fatal(err)
	}
	s.ok("load", "sums", path)
	s.expectInput(numbered("a", 30))
}

func TestTwoLoadsAtOnceWriteEachInputOnce(t *testing.T) {
	s := newShell(t).withBroker()
	stdin, typing := io.Pipe()
	defer typing.Close()
	s.stdin = stdin
	follower, stalled := s.start("tail", "sums", "--topic", "input"), s.start("load", "sums", "-")
	fmt.Fprint(typing, "a 1\n")
	follower.awaitOutput(`"a 1"`)
	s.ok("load", "sums", s.file("b", numbered("b", 20)))
	fmt.Fprint(typing, "a 2\n")
	follower.awaitOutput(`"a 2"`)

	s.ok("load", "sums", s.file("a", numbered("a", 20)))
	fmt.Fprint(typing, "a 3\n")
	stalled.exits(exitFailure, "another load")
	s.expectInput(numbered("a", 20), numbered("b", 20))
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) {
	return 0, &os.PathError{Op: "write", Err: syscall.EPIPE}
}

func TestAClosedPipeDoesNotHideThatALoadFailed(t *testing.T) {
	s := newShell(t).withBroker()
	p := &program{apps: []App{sums()}, stdout: closedPipe{}, stderr: io.Discard, getenv: func(name string) string { return s.env[name] }}
	if code := p.execute(t.Context(), []string{"load", s.file("a", "\xff")}); code != exitFailure {
		t.Errorf("the exit code is %d", code)
	}
}
