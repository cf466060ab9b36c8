package windows_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor/processortest"
)

// A behaviourCase is a test of Kafka Streams' or Storm's, as data.
type behaviourCase struct {
	Name, Op, Compare, Quirk string
	Params                   caseParams
	Input                    []caseInput
	Expected                 []caseRow // nil if only Late is to be checked
	Late                     []int     // nil if it is not to be
}

type caseParams struct {
	Size         int64 `json:"size_ms"`
	Advance      int64 `json:"advance_ms"`
	SizeCount    int   `json:"size_count"`
	AdvanceCount int   `json:"advance_count"`
	Gap          int64 `json:"gap_ms"`
	Before       int64 `json:"before_ms"`
	After        int64 `json:"after_ms"`
	Grace        int64 `json:"grace_ms"`
	Lag          int64 `json:"lag_ms"`

	Emit, Aggregate string
	Streams         []string
	Separator       string `json:"fk_separator"`
}

type caseInput struct {
	Index         int
	Side, Control string
	Key, Value    *string
	TS            int64
}

// A caseRow is a JSON object. An expected one has only the fields to be checked.
type caseRow map[string]any

func (want caseRow) matches(got caseRow) bool {
	for field, value := range want {
		if actual, ok := got[field]; !ok || !reflect.DeepEqual(actual, value) {
			return false
		}
	}
	return true
}

func TestCases(t *testing.T) {
	file, err := os.ReadFile(testrig.Fixture(t, "cases/cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	cases := json.NewDecoder(bytes.NewReader(file))
	if !cases.More() {
		t.Fatal("the file has no cases")
	}
	for cases.More() {
		var c behaviourCase
		if err := cases.Decode(&c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			for after, fault := range map[string]func(*processortest.Driver){
				"nothing":   func(*processortest.Driver) {},
				"a restart": (*processortest.Driver).Restart,
				"a crash":   (*processortest.Driver).Crash,
			} {
				if err := c.check(t, fault); err != nil {
					t.Errorf("with %s after each input: %v", after, err)
				}
			}
		})
	}
}

func TestCaseRunnerCanFail(t *testing.T) {
	const input = `"params": {"size_ms": 5, "emit": "update", "aggregate": "count"}, "input": [{"key": "k", "value": "v", "ts": 1}]`
	for rest, passes := range map[string]bool{
		`"op": "tumbling", "compare": "sequence", "expected": [{"value": 1}], "late": []`: true,
		`"op": "tumbling", "compare": "sequence", "expected": [{"value": 2}]`:             false,
		`"op": "tumbling", "compare": "multiset", "expected": []`:                         false,
		`"op": "tumbling", "compare": "table", "expected": [{"at": 1}]`:                   false,
		`"op": "tumbling", "compare": "sequence", "late": [0]`:                            false,
		`"op": "tumbling", "compare": "roughly", "expected": [{"value": 1}]`:              false,
		`"op": "stumbling", "compare": "sequence", "expected": []`:                        false,
	} {
		var c behaviourCase
		if err := json.Unmarshal([]byte("{"+input+","+rest+"}"), &c); err != nil {
			t.Fatal(err)
		}
		if err := c.check(t, func(*processortest.Driver) {}); (err == nil) != passes {
			t.Errorf("%s: the error is %v", rest, err)
		}
	}
}

func (c behaviourCase) check(t *testing.T, fault func(*processortest.Driver)) error {
	start, known := caseOps[c.Op]
	if !known {
		return fmt.Errorf("unknown op %q", c.Op)
	}
	run := &caseRun{t: t, caseParams: c.Params, op: c.Op}
	feed := start(run)
	var (
		rows []caseRow
		late []int
	)
	for i, in := range c.Input {
		in.Index = i
		feed(in)
		for _, r := range processortest.Read(run.main, caseOut) {
			r.Value["at"] = float64(i)
			rows = append(rows, r.Value)
		}
		if run.hasTime && len(processortest.Read(run.main, processortest.Late)) > 0 {
			late = append(late, i)
		}
		if letters := processortest.Read(run.main, processortest.DeadLetters); len(letters) > 0 {
			return fmt.Errorf("input %d: %s", i, reasonOf(letters[0]))
		}
		for _, d := range run.drivers {
			fault(d)
		}
	}

	err := c.compare(rows, late)
	if err == nil || c.Quirk == "" {
		return err
	}
	if amend, documented := quirks[c.Quirk]; documented {
		c.Expected = amend(c)
		return c.compare(rows, late)
	}
	t.Logf("differs by the quirk %q: %v", c.Quirk, err)
	return nil
}

func (c behaviourCase) compare(got []caseRow, late []int) error {
	if c.Late != nil && !slices.Equal(late, c.Late) {
		return fmt.Errorf("the late inputs are %v, want %v", late, c.Late)
	}
	if c.Expected == nil {
		return nil
	}
	var equal bool
	switch c.Compare {
	case "sequence":
		equal = slices.EqualFunc(c.Expected, got, caseRow.matches)
	case "multiset":
		equal = matchInAnyOrder(c.Expected, got)
	case "table":
		last := map[string]caseRow{}
		for _, row := range got {
			key := fmt.Sprint(row["key"], " ", row["start"], " ", row["end"])
			last[key] = row
			if row["value"] == nil {
				delete(last, key)
			}
		}
		equal = matchInAnyOrder(c.Expected, slices.Collect(maps.Values(last)))
	default:
		return fmt.Errorf("unknown comparison %q", c.Compare)
	}
	if !equal {
		return fmt.Errorf("the rows are\n%v, want\n%v", got, c.Expected)
	}
	return nil
}

func matchInAnyOrder(want, got []caseRow) bool {
	got = slices.Clone(got)
	for _, row := range want {
		i := slices.IndexFunc(got, row.matches)
		if i < 0 {
			return false
		}
		got = slices.Delete(got, i, i+1)
	}
	return len(got) == 0
}

// quirks turn a case's expected rows into those that docs/windows.md promises.
var quirks = map[string]func(c behaviourCase) []caseRow{
	// A record is late, and joins nothing, once the window of every possible match has closed.
	"joins-after-close": func(c behaviourCase) []caseRow {
		var (
			now     int64
			dropped []any
		)
		for _, in := range c.Input {
			if now = max(now, in.TS); in.Value != nil && now > in.TS+c.Params.Before+c.Params.After+c.Params.Grace {
				dropped = append(dropped, *in.Value)
			}
		}
		return slices.DeleteFunc(slices.Clone(c.Expected), func(row caseRow) bool {
			return slices.ContainsFunc(row["value"].([]any), func(v any) bool { return slices.Contains(dropped, v) })
		})
	},
	// Every record that was in an evaluation is reported as expired in a later one.
	"expired-lost-in-gap": func(c behaviourCase) (rows []caseRow) {
		previous := []any{}
		for _, row := range c.Expected {
			row = maps.Clone(row)
			current := row["value"].([]any)
			row["expired"] = slices.DeleteFunc(previous, func(v any) bool { return slices.Contains(current, v) })
			rows, previous = append(rows, row), slices.Clone(current)
		}
		return rows
	},
	// A tombstone only ever ends a result.
	"redundant-tombstone": func(c behaviourCase) []caseRow {
		live := map[any]bool{}
		return slices.DeleteFunc(slices.Clone(c.Expected), func(row caseRow) bool {
			redundant := row["value"] == nil && !live[row["key"]]
			live[row["key"]] = row["value"] != nil
			return redundant
		})
	},
}
