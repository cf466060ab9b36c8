package cli

import (
	"testing"
	"time"
)

func TestAReplayGoesBackToASavepoint(t *testing.T) {
	s, place := newShell(t).withBroker(), t.TempDir()
	s.ok("load", "sums", s.file("first", "a 1"))
	s.ok("run", "sums", "--savepoints", place, "--until-end")
	saved := parseLines[savedRow](t, s.ok("state", "save", "sums", "--to", place))[0]
	s.ok("load", "sums", s.file("second", "a 10"))
	s.ok("run", "sums", "--set", "factor=100", "--until-end")

	const early = "2020-01-01T00:00:00Z"
	s.start("replay", "sums", "--from", early, "--yes").exits(exitFailure, place, "no savepoint of sums", "--clear-state")
	s.start("replay", "sums", "--from", early, "--clear-state").exits(exitSuccess, "All state is cleared")
	s.start("replay", "sums", "--from", saved.At.Format(time.RFC3339Nano), "--yes").exits(exitSuccess, saved.Savepoint, "all that was unread then")
	s.ok("run", "sums", "--until-end")
	s.wantResults("sums", "1", "1001", "11")
}

func TestAReplayDoesNotPassOverTheSavepointsOfAnAppThatIsGone(t *testing.T) {
	s, place := newShell(t).withBroker(), t.TempDir()
	s.ok("load", "sums", s.file("first", "a 1"))
	s.ok("run", "sums", "--savepoints", place, "--until-end")
	s.withBroker().ok("load", "sums", s.file("second", "a 10"))
	const late = "2100-01-01T00:00:00Z"
	s.start("replay", "sums", "--from", late, "--savepoints", place, "--yes").exits(exitFailure, "`state restore`", "--clear-state")
	s.start("replay", "sums", "--from", late, "--savepoints", t.TempDir()).exits(exitSuccess, "has no savepoint there")
}
