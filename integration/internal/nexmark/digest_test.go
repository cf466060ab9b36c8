package nexmark

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestDigestsAgreeOnlyForTheSameFinalRows(t *testing.T) {
	appends, upserts, wallClock := Query{}, Query{Key: "a"}, Query{WallClock: true}
	for _, c := range []struct {
		name        string
		query       Query
		left, right string // records, each KEY=VALUE, or KEY alone for a tombstone
		agree       bool
	}{
		{"another order", appends, `={"a":1} ={"a":2}`, `={"a":2} ={"a":1}`, true},
		{"zeros that end a fraction", appends, `={"a":1.50,"b":"10:00:10.000"}`, `={"a":1.5,"b":"10:00:10"}`, true},
		{"zeros that end an integer", appends, `={"a":10}`, `={"a":100}`, false},
		{"another row repeated", appends, `={"a":1} ={"a":1} ={"a":2}`, `={"a":1} ={"a":2} ={"a":2}`, false},
		{"values in other rows", appends, `={"a":1,"b":1} ={"a":2,"b":2}`, `={"a":1,"b":2} ={"a":2,"b":1}`, false},
		{"other steps to the same end", upserts, `x={"a":1} y={"a":3} x={"a":2} y`, `x={"a":2}`, true},
		{"a stale row", upserts, `x={"a":1} x={"a":2}`, `x={"a":2} x={"a":1}`, false},
		{"other windows", wallClock, `={"bidder":1,"bid_count":1} ={"bidder":1,"bid_count":2}`, `={"bidder":1,"bid_count":3}`, true},
		{"another bidder", wallClock, `={"bidder":1,"bid_count":3}`, `={"bidder":2,"bid_count":3}`, false},
	} {
		left, right := digestOf(t, c.query, c.left), digestOf(t, c.query, c.right)
		if (left == right) != c.agree {
			t.Errorf("%s: %v, and %v", c.name, left, right)
		}
	}
}

func digestOf(t *testing.T, q Query, output string) Digest {
	t.Helper()
	var records []*kgo.Record
	for text := range strings.FieldsSeq(output) {
		key, value, hasValue := strings.Cut(text, "=")
		record := &kgo.Record{Key: []byte(key)}
		if hasValue {
			record.Value = []byte(value)
		}
		records = append(records, record)
	}
	digest, err := q.Digest(slices.Values(records))
	if err != nil {
		t.Fatal(err)
	}
	return digest
}
