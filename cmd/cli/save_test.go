package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func (s *shell) wantResults(id string, want ...string) {
	s.Helper()
	if got := strings.Fields(s.ok("tail", "sums", "--app-id", id, "--until-end")); !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		s.Errorf("%s has given %v, want %v", id, got, want)
	}
}

func TestASavepointIsRestoredUnderAnotherIDAndOnAnotherCluster(t *testing.T) {
	s, place := newShell(t).withBroker(), t.TempDir()
	s.start("state", "save", "sums").exits(exitUsage, "give --to")
	s.start("state", "save", "sums", "--to", place).exits(exitFailure, "no app with the ID sums has run")
	s.start("state", "restore", "sums", "--from", place).exits(exitFailure, place, "has no savepoint")
	s.ok("load", "sums", s.file("first", "a 1\nb 2"))
	s.ok("run", "sums", "--until-end")
	saved := parseLines[savedRow](t, s.ok("state", "save", "sums", "--to", place))[0]
	if saved.App != "sums" || saved.Entries < 2 {
		t.Errorf("it has saved %+v", saved)
	}
	s.ok("load", "sums", s.file("second", "a 10"))

	s.start("state", "restore", "sums", "--from", place, "--app-id", "fresh").exits(exitSuccess, saved.Savepoint, "Nothing has been changed")
	s.ok("state", "restore", "sums", "--from", place, "--app-id", "fresh", "--yes")
	s.ok("load", "sums", "--app-id", "fresh", s.file("own", "b 20"))
	s.ok("run", "sums", "--app-id", "fresh", "--until-end")
	s.wantResults("fresh", "22")

	renamed := filepath.Join(t.TempDir(), "before the upgrade")
	if err := os.Rename(saved.Place, renamed); err != nil {
		t.Fatal(err)
	}
	s.ok("state", "restore", "sums", "--from", renamed, "--app-id", "green", "--topics", "input=sums-input", "--yes")
	s.ok("run", "sums", "--app-id", "green", "--topics", "input=sums-input", "--until-end")
	s.wantResults("green", "11")

	s.withBroker().ok("load", "sums", s.file("old", "a 1000"))
	s.start("state", "restore", "sums", "--from", renamed, "--yes").exits(exitFailure, "give --offsets")
	s.ok("state", "restore", "sums", "--from", renamed, "--offsets", "latest", "--yes")
	s.ok("load", "sums", s.file("new", "a 100"))
	s.ok("run", "sums", "--until-end")
	s.wantResults("sums", "101")
}

func TestARunRefusesAPlaceThatCannotWorkAndSavesToOneThatCan(t *testing.T) {
	s, place := newShell(t).withBroker(), t.TempDir()
	s.ok("load", "sums", s.file("first", "a 1"))
	s.start("run", "sums", "--savepoints", s.file("taken", "")).exits(exitFailure, "--savepoints", "a file is where")
	s.ok("run", "sums", "--savepoints", place, "--until-end")
	s.start("state", "restore", "sums", "--from", place).exits(exitSuccess, "-sums-scheduled-")
}

func TestAPlanPromisesTheUnreadRecordsOnlyOnTheSameInput(t *testing.T) {
	s, place := newShell(t).withBroker(), t.TempDir()
	s.ok("load", "sums", s.file("first", "a 1"))
	s.ok("run", "sums", "--savepoints", place, "--until-end")
	fresh := s.start("state", "restore", "sums", "--from", place, "--app-id", "fresh")
	fresh.exits(exitSuccess, "what was unread in sums-input is not")
	if says := fresh.stderr.String(); strings.Contains(says, "all that was unread") {
		t.Errorf("the plan says:\n%s", says)
	}
}
