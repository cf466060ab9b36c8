package core

import (
	"testing"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

func TestAReplaysOffsetThatArrivesLateMovesNothing(t *testing.T) {
	late, err := wire.ParsePosition(0, (&wire.Position{Shown: true}).Metadata())
	if err != nil {
		t.Fatal(err)
	}
	const refused = -1
	stateful := &plan.Graph{Backups: new(plan.Topic)}
	for name, c := range map[string]struct {
		graph     *plan.Graph
		committed []int32
		backup    string
		want      int64
	}{
		"before the app has run":   {new(plan.Graph), nil, "", 5},
		"before it has had effect": {stateful, []int32{0}, "", 5},
		"after":                    {stateful, []int32{0}, string(new(wire.At(21)).Backup()), 21},
		"with nothing to go by":    {new(plan.Graph), []int32{0}, "", refused},
	} {
		stored := &manifest.Manifest{Inputs: map[string]*manifest.Input{"input": {Start: []int64{5}, Committed: c.committed}}}
		p, _, _, err := Resumption{Graph: c.graph, Manifest: stored, Topic: &plan.Topic{Kafka: "input"}, End: 30, Backup: c.backup}.From(late)
		if err != nil {
			p.Offset = refused
		}
		if p.Offset != c.want {
			t.Errorf("%s: it goes on from %d with %v, want %d", name, p.Offset, err, c.want)
		}
	}
}
