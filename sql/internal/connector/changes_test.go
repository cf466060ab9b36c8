package connector

import (
	"testing"

	"github.com/weirstream/weir/processor/processortest"
)

func TestOfAnOldRowOnlyTheKeyMustBeReadable(t *testing.T) {
	const good, bad = `{"id":1,"at":5}`, `{"id":1,"at":"soon"}`
	from := open(t, "t", asChanges, byID, id, at)
	g := newRig(t, from, whole(from), nil, toLetters)
	g.send(keyless(event("c", "null", bad), event("u", bad, good))...)
	g.wantRows(good)
	g.send(keyless(event("u", bad, `{"id":2,"at":6}`))...)
	g.wantRows(`{"id":2,"at":6}`)
	g.send(keyless(event("d", `{"id":2,"at":""}`, "null"))...)
	g.wantRows()
	if letters := processortest.Read(g.Driver, processortest.DeadLetters); len(letters) != 1 {
		t.Errorf("there are %d letters, and only the insert should be one", len(letters))
	}

	for _, c := range []struct {
		key         []int
		event, want string
	}{
		{nil, event("d", bad, "null"), "field before.at"},
		{byID, event("u", `{"id":"x"}`, good), "field before.id"},
		{byID, event("u", bad, bad), "field at"},
	} {
		from := open(t, "t", asChanges, c.key, id, at)
		g := newRig(t, from, whole(from), nil)
		g.send(keyless(c.event)...)
		g.wantStop(c.want)
	}
}
