package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/command/erase"
)

func TestAStoppedAppErasesAKeyBeforeAnyInput(t *testing.T) {
	s := newShell(t).withBroker()
	s.start("erase", "sums", "a").exits(exitFailure, "nothing to erase")
	s.start("erase", "sums").exits(exitUsage, "one KEY")
	s.ok("load", "sums", s.file("first", "a 1\nb 2\na 3"))
	s.ok("run", "sums", "--until-end")

	places := parseLines[erase.Place](t, s.start("erase", "sums", "b").exits(exitSuccess, "Nothing has been changed", "state under other keys"))
	if want := (erase.Place{Action: erase.Erase, Kind: "values", Name: "totals"}); len(places) != 4 || places[0] != want || places[2].Action != erase.Keep {
		t.Errorf("the plan is %v", places)
	}
	s.ok("load", "sums", s.file("second", "a 10\nb 20"))
	s.start("erase", "sums", "a", "--yes").exits(exitSuccess, "at its next start")
	s.ok("run", "sums", "--until-end")
	if got := strings.Fields(s.ok("tail", "sums", "--until-end")); !slices.Contains(got, "10") || !slices.Contains(got, "22") {
		t.Errorf("the results are %v", got)
	}
}

func TestARunningAppHasErasedAKeyWhenTheCommandEnds(t *testing.T) {
	s := newShell(t).withBroker()
	s.ok("load", "sums", s.file("first", "a 1"))
	s.start("run", "sums")
	results := s.start("tail", "sums", "--from", "earliest")
	results.awaitOutput("1\n")
	s.start("erase", "sums", "a", "--yes").exits(exitSuccess, "The key is erased")
	s.ok("load", "sums", s.file("second", "a 10"))
	results.awaitOutput("10\n")
}
