package cli

import (
	"strings"
	"testing"
)

func TestAStoreIsSeededAndDumped(t *testing.T) {
	s := newShell(t).withBroker()
	s.start("state", "dump", "sums", "total").exits(exitUsage, "the stores are totals")
	s.start("state", "load", "sums", "totals").exits(exitUsage, "one FILE")
	seeds := s.file("seeds", "\ufeff{\"key\":\"a\",\"value\":1}\r\n\r\n{\"Key\":\"a\",\"Value\":100}")
	s.start("state", "load", "sums", "totals", seeds).exits(exitSuccess, "Nothing has been changed", "set: 1", "with their key: 1")
	s.start("state", "load", "sums", "totals", seeds, "--yes").exits(exitSuccess, "totals is loaded")
	s.stdin = strings.NewReader(`{"key":"b"}`)
	s.start("state", "load", "sums", "totals", "-", "--yes").exits(exitFailure, "standard input:1", "nothing has been changed")
	s.ok("load", "sums", s.file("input", "a 5"))
	s.ok("run", "sums", "--until-end")
	s.same(s.ok("state", "dump", "sums", "totals"), `{"key":"a","value":105}`)
}
