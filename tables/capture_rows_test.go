package tables_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/tables"
)

// captureColumns sends a change whose columns are given as JSON.
func captureColumns(d *processortest.Driver, op, key string, lsn int, columns string) {
	processortest.Send(d, textTopic("notes"), textRow{
		Key: fmt.Sprintf(`{"id":%q}`, key), Value: fmt.Sprintf(`{"op":%q,"after":{%s},"source":{"lsn":%d}}`, op, columns, lsn),
	})
}

func TestACapturedRowIsWithdrawnAsItWasAdded(t *testing.T) {
	type row struct {
		Doc  json.RawMessage
		Ptr  *json.RawMessage
		Tags []string `json:",omitempty"`
	}
	for _, columns := range []string{`"doc":null`, `"doc":"{\"a\": \"<\"}"`, `"doc":"1","ptr":"null"`, `"doc":"1","tags":[]`} {
		d := processortest.New(t, func(t *processor.Topology) {
			rows := tables.Capture(t, "notes", debezium.JSON[string, row]())
			tables.Count(tables.GroupBy(rows, func(_ string, r row) string { return fmt.Sprint(string(r.Doc), r.Ptr == nil, r.Tags == nil) }), numberStore("counts"))
		})
		captureColumns(d, "c", "1", 1, columns)
		d.Crash()
		captureColumns(d, "d", "1", 2, "")
		if err := d.Err(); err != nil {
			t.Errorf("%s: %v", columns, err)
		} else if counts := processortest.Contents(d, numberStore("counts")); len(counts) > 0 {
			t.Errorf("%s leaves %v", columns, counts)
		}
	}
}

type optionalNote struct {
	Group string
	Text  *string
}

func TestAGainedFieldIsNotLeftNilForALongValue(t *testing.T) {
	d := processortest.New(t, capturingAs[struct{ Group string }])
	capture(d, loggedChange{"c", "1", note{"a", "long"}, 1})
	d.Upgrade(capturingAs[optionalNote])
	capture(d, loggedChange{"u", "1", note{"b", unavailable}, 2})
	expectError(t, d.Err(), "long value of text", "replay")
}

func TestARepeatedChangeMayOmitAValueThatIsNowNull(t *testing.T) {
	d := processortest.New(t, capturingAs[optionalNote])
	capture(d, loggedChange{"c", "1", note{"a", "long"}, 1})
	for range 2 {
		capture(d, loggedChange{"u", "1", note{"b", unavailable}, 2}, loggedChange{"u", "1", note{"c", unavailable}, 3})
		captureColumns(d, "u", "1", 4, `"group":"d","text":null`)
	}
	if err := d.Err(); err != nil {
		t.Error(err)
	}
}

func TestACapturedFieldStaysAPointerWhileARowHasNone(t *testing.T) {
	gained := processortest.New(t, capturingAs[struct{ Group string }])
	captureColumns(gained, "c", "1", 1, `"group":"a","text":"tea"`)
	gained.Upgrade(capturingAs[optionalNote])
	expectError(t, gained.TryUpgrade(capturingAs[note]), "rows without Text", "pointer")

	d := processortest.New(t, capturingAs[optionalNote])
	captureColumns(d, "c", "1", 1, `"group":"a","text":"tea"`)
	captureColumns(d, "c", "2", 2, `"group":"a","text":null`)
	expectError(t, d.TryUpgrade(capturingAs[note]), "rows without Text", "pointer")
	captureColumns(d, "d", "2", 3, "")
	d.Upgrade(capturingAs[note])
}

type twoTexts[N int8 | int] struct {
	Number      N
	Left, Right string
}

func TestAResentChangeGivesTheLongValuesThatLaterOnesLeftOut(t *testing.T) {
	letters := processortest.Settings(func(s *config.Settings) { s.OnError = config.DeadLetter })
	d := processortest.New(t, capturingAs[twoTexts[int8]], letters)
	for lsn, change := range []twoTexts[int]{
		{1, "a", "a"},
		{300, "b", "b"}, // too large for its field
		{3, unavailable, "c"},
		{400, unavailable, unavailable},
		{5, unavailable, unavailable},
	} {
		captureColumns(d, "u", "1", lsn+1, fmt.Sprintf(`"number":%d,"left":%q,"right":%q`, change.Number, change.Left, change.Right))
	}
	d.Upgrade(capturingAs[twoTexts[int]], letters)
	d.Crash()
	d.Resend()
	rows := processortest.Contents(d, kstore.Define("notes", codec.JSON[string](), codec.JSON[twoTexts[int]]()))
	if want := (twoTexts[int]{5, "b", "c"}); len(rows) != 1 || rows[0].Value != want {
		t.Errorf("got %v, want %v", rows, want)
	}
}

// A connector may route the partitions or the shards of a table to one topic.
func TestATruncateLeavesTheRowsOfAnotherTable(t *testing.T) {
	change := func(op, table, key string, lsn int) textRow {
		value := fmt.Sprintf(`{"op":%q,"after":{"group":"a","text":%[2]q},"source":{"schema":"public","table":%[2]q,"lsn":%d}}`, op, table, lsn)
		return textRow{Key: fmt.Sprintf(`{"id":%q}`, key), NullKey: op == "t", Value: value}
	}
	rows := []textRow{change("c", "old", "1", 1), change("c", "older", "2", 2), change("c", "new", "3", 3)}
	truncates := []textRow{change("t", "old", "", 4), change("t", "older", "", 4)}
	for _, batches := range [][][]textRow{{rows, truncates}, {truncates, rows}} {
		d := processortest.New(t, capturing, processortest.Partitions(2))
		for _, batch := range batches {
			processortest.Send(d, textTopic("notes"), batch...)
			d.Crash()
		}
		expectMirror(t, d, map[string]note{"3": {"a", "new"}})
	}
}

func TestAnyRowIsWithdrawnAsItWasAdded(t *testing.T) {
	documents := codec.JSON[json.RawMessage]()
	d := processortest.New(t, func(t *processor.Topology) {
		rows := processor.NewTopic("rows", codec.String, documents).Read(t).ToTable(kstore.Define("rows", codec.String, documents))
		all := tables.GroupBy(rows, func(string, json.RawMessage) string { return "all" })
		tables.Sum(all, numberStore("bytes"), func(_ string, row json.RawMessage) int64 { return int64(len(row)) })
	})
	send(d, "rows", `a={"a": 1}`, "b=1")
	d.Crash()
	send(d, "rows", "a")
	if sums := processortest.Contents(d, numberStore("bytes")); len(sums) != 1 || sums[0].Value != 1 {
		t.Errorf("the sums are %v", sums)
	}
}
