package bench

import (
	"slices"
	"strings"
	"testing"
)

func digestOf(results string) *digest {
	d := newDigest()
	for result := range strings.FieldsSeq(results) {
		key, value, _ := strings.Cut(result, "=")
		d.add([]byte(key), []byte(value))
	}
	return d
}

func TestResultsAreToldApart(t *testing.T) {
	want := digestOf("a=1 b=1 b=1 c=1 d=1")
	if got := compare(digestOf("a=1 a=1 a=1 b=1 c=2 e=1"), want); got != (Accuracy{Expected: 5, Lost: 2, Duplicated: 2, Wrong: 2}) {
		t.Errorf("got %+v", got)
	}
	if got := compare(digestOf("d=1 c=1 b=1 a=1 b=1"), want); got != (Accuracy{Expected: 5}) {
		t.Errorf("the same in another order gave %+v", got)
	}
	if got := compareLast(digestOf("a=1 a=1 a=3 b=2 b=4"), digestOf("a=2 a=3 b=3 c=1")); got != (Accuracy{Expected: 3, Lost: 1, Duplicated: 1, Wrong: 1}) {
		t.Errorf("running totals gave %+v", got)
	}
}

func TestPlansRunEachCellOnce(t *testing.T) {
	defaults := Cell{Rate: "10000", Skew: "1", Fault: Kill, Redis: "on"}
	names := func(p *Plan) (names []string) {
		for _, cell := range p.Cells {
			names = append(names, p.Name(cell))
		}
		return names
	}
	crossed := Cross(defaults, []Sweep{{Rate, []string{"5", "10000"}}, {Skew, []string{"0", "1"}}})
	if got, want := names(crossed), []string{"rate=5 skew=0", "skew=0", "rate=5", "defaults"}; !slices.Equal(got, want) || len(crossed.Series) != 2 {
		t.Errorf("the cross product is %q", got)
	}
	if got := names(InTurn(defaults, true)); len(got) != 6+4+1+1 || got[len(got)-1] != "fault=lose-disk redis=off" {
		t.Errorf("the full plan is %q", got)
	}
}
