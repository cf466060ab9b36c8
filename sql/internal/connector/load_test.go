package connector

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor/processortest"
)

func TestLinesOfJSONAreLoadedAsTheyStand(t *testing.T) {
	got, _ := load(t, open(t, "t", asEvents, nil, id), "a.jsonl", "oops\n\n{ \"id\": 1, \"more\": 2 }\n")
	equal(t, shown(got), "- oops", `- { "id": 1, "more": 2 }`)

	got, report := load(t, open(t, "t", asUpserts, byID, id, name, metadata("timestamp", instant)), "-", strings.Join([]string{
		`{"name":"a", "id":1, "timestamp":"1970-01-01 00:00:02Z"}`, `{"id":"x"}`, `{"id":1,"__deleted":true}`, `[{"id":2},{"id":3}]`, `{"id":4,"timestamp":"x"}`,
	}, "\n"))
	equal(t, shown(got), `{"id":1} {"name":"a", "id":1, "timestamp":"1970-01-01 00:00:02Z"}`, `- {"id":"x"}`, `{"id":1} -`, `{"id":2} {"id":2}`, `{"id":3} {"id":3}`)
	equal(t, []string{fmt.Sprint(got[0].Time, got[2].Time, report.Good, report.Bad)}, "2000 0 4 1")
}

func TestOtherRowsAreEncoded(t *testing.T) {
	got, _ := load(t, open(t, "t", "connector=kafka topic=in format=csv", nil, id, name), "-", `{"name":"a","id":1}`)
	equal(t, shown(got), "- 1,a")

	got, report := load(t, open(t, "t", asUpserts, byID, id, name), "a.csv", "name,id,__deleted\n\"a\n\nb\",1,\nc,x,\n,1,true\n")
	equal(t, shown(got), `{"id":1} {"id":1,"name":"a\n\nb"}`, `{"id":1} -`)
	if report.Good != 2 || report.Bad != 1 {
		t.Fatalf("the report is %+v", report)
	}
	wantError(t, report.Problems[0], "a.csv:5:")

	got, _ = load(t, open(t, "t", asChanges, byID, id), "a.csv", "id\n1\n")
	equal(t, shown(got), `{"id":1} `+event("c", "null", `{"id":1}`))
}

func TestAnUpdateOfTheKeyIsLoadedAsTwoEvents(t *testing.T) {
	got, _ := load(t, open(t, "t", asChanges, byID, id), "-", `{"before":{"id":1},"after":{"id":2,"more":1.0},"op":"u","ts_ms":7}`)
	equal(t, shown(got), `{"id":1} {"after":null,"before":{"id":1},"op":"d","ts_ms":7}`, `{"id":2} {"after":{"id":2,"more":1.0},"before":null,"op":"c","ts_ms":7}`)
}

func TestLoadedChangesEndAsTheDatabaseDid(t *testing.T) {
	for seed := range uint64(4) {
		random, rows := rand.New(rand.NewPCG(seed, 0)), map[int]string{}
		var lines []string
		for range 200 {
			key, newKey := random.IntN(8), random.IntN(8)
			before, after := rows[key], fmt.Sprintf(`{"id":%d,"at":%d}`, newKey, random.IntN(1000))
			switch isFree := rows[newKey] == "" || newKey == key; {
			case before != "" && isFree:
				delete(rows, key)
				rows[newKey], lines = after, append(lines, event("u", before, after))
			case before != "":
				delete(rows, key)
				lines = append(lines, event("d", before, "null"))
			case isFree:
				rows[newKey], lines = after, append(lines, event("c", "null", after))
			}
		}
		var want []string
		for _, row := range rows {
			want = append(want, row)
		}
		for _, key := range [][]int{byID, nil} {
			from := open(t, "t", asChanges, key, id, at)
			g := newRig(t, from, whole(from), nil, processortest.Partitions(4), processortest.Shuffled(seed))
			messages, _ := load(t, from, "-", strings.Join(lines, "\n"))
			g.send(messages...)
			g.wantRows(want...)
		}
	}
}

func TestJSONThatSpansLinesIsLoaded(t *testing.T) {
	table := open(t, "t", asEvents, nil, id, name)
	const first, second = `- {"id":1,"name":"] \\\" }, "}`, `- {"id":2,"more":[{},[]]}`
	for _, text := range []string{
		"[\n  {\n    \"id\": 1,\n    \"name\": \"] \\\\\\\" }, \"\n  },\n  {\"id\": 2, \"more\": [{}, []]}\n]\n",
		"[" + first[2:] + ",\r\n " + second[2:] + "]",
		"{\n" + first[3:] + "\n{\n" + second[3:],
	} {
		got, _ := load(t, table, "-", text)
		equal(t, shown(got), first, second)
	}
	got, _ := load(t, table, "-", "["+strings.Repeat(`{"id":1},`, 200_000)+`{"id":2}]`)
	equal(t, []string{fmt.Sprint(len(got))}, "200001")
	got, _ = load(t, table, "-", "{\n{\"id\":1}\n")
	equal(t, shown(got), "- {", `- {"id":1}`)

	_, report := load(t, open(t, "t", "connector=kafka topic=in format=csv", nil, id), "a.json", "[\n{\n\"id\": 1\n},\n{\n\"id\": \"x\"\n}\n]")
	wantError(t, errors.Join(report.Problems...), "a.json:5:")
	_, err := table.Load(t.Context(), &plan.Topic{}, feed.Source{Name: "a.json", Reader: strings.NewReader("[\n{\"id\":1},\n")}, func(Record) {})
	wantError(t, err, "ends before its array does")
}

func TestARawTableTakesLinesThatDoNotNameItsColumn(t *testing.T) {
	table := open(t, "t", "connector=kafka topic=in format=raw", nil, name)
	for _, c := range [][4]string{
		{"access.log", "GET /a, 200\n GET /b\n", "- GET /a, 200", "-  GET /b"},
		{"a.jsonl", `{"a":1}` + "\n" + `{"name":2}`, `- {"a":1}`, `- {"name":2}`},
		{"a.jsonl", `{"name":"a"}` + "\n" + `{"a":1}`, "- a", "- -"},
		{"-", "id,Name\n1,a\n2,b\n", "- a", "- b"},
		{"a.csv", "A title\nname\na\nb\n", "- a", "- b"},
	} {
		got, _ := load(t, table, c[0], c[1])
		equal(t, shown(got), c[2], c[3])
	}
}
