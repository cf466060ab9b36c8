package cli

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/processor"
)

func TestDescribeShowsChosenTopics(t *testing.T) {
	s := newShell(t)
	s.apps = []App{{Name: "split", Topology: func(t *processor.Topology) {
		processor.NewTopic("input", codec.String, codec.String).Read(t).ToChosen(processor.NewTopic("tenants", codec.String, codec.String),
			func(r processor.Record[string, string]) (string, error) { return r.Key, nil })
	}}}
	s.same(s.ok("describe", "split"),
		"split", "",
		"Stage input",
		"  read input     -> write tenants",
		"  write tenants  -> <tenants>", "",
		"Topics",
		"  split-input  input",
		"  split-dlq    dead letters",
		"  <tenants>    outputs, of which each record chooses one")
	if chart := s.ok("describe", "split", "--format", "mermaid"); !strings.Contains(chart, "n1 --> t2") {
		t.Errorf("the chart is\n%s", chart)
	}
}
