package lookup

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/internal/serve/spool"
)

// A wholePart is a part as the last release encodes and decodes it.
type wholePart struct {
	Entries []Entry
	More    bool
	Result  json.RawMessage `json:",omitempty"`
}

func drawParts(t *rapid.T) (whole []wholePart, partitions []int32) {
	keys := rapid.Custom(func(t *rapid.T) string { // some differ only after a cursor's head
		return strings.Repeat("k", rapid.SampledFrom([]int{0, headBytes - 1, headBytes, 20 << 10}).Draw(t, "stem")) + rapid.StringMatching("[a\x00]{0,2}").Draw(t, "end")
	})
	for partition := range rapid.Int32Range(1, 5).Draw(t, "partitions") {
		var p wholePart
		for _, key := range slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(keys, 0, 6).Draw(t, "keys")))) {
			p.Entries = append(p.Entries, Entry{[]byte(key), []byte(rapid.String().Draw(t, "value")), partition})
		}
		p.More = len(p.Entries) > 0 && rapid.Bool().Draw(t, "more")
		whole, partitions = append(whole, p), append(partitions, partition)
	}
	return whole, partitions
}

func spooled(t rapid.TB, into *spool.File, whole []wholePart, partitions []int32) []part {
	encoded, _ := json.Marshal(whole)
	parts, err := readParts(bytes.NewReader(encoded), partitions, into)
	if err != nil {
		t.Fatal(err)
	}
	return parts
}

func TestAnswersPassBetweenThisReleaseAndTheLast(t *testing.T) {
	held := (&spool.Dir{Path: t.TempDir(), MaxBytes: 1 << 30}).New()
	rapid.Check(t, func(t *rapid.T) {
		defer held.Close()
		whole, partitions := drawParts(t)
		results := rapid.Bool().Draw(t, "results")
		for i := 0; results && i < len(whole); i++ {
			whole[i] = wholePart{Result: json.RawMessage(rapid.SampledFrom([]string{"null", "1", `{"a":[]}`}).Draw(t, "result"))}
		}
		var (
			written bytes.Buffer
			got     []wholePart
		)
		if err := writeParts(&written, spooled(t, held, whole, partitions), results); err != nil || json.Unmarshal(written.Bytes(), &got) != nil {
			t.Fatalf("%.500s: %v", &written, err)
		}
		if !slices.EqualFunc(got, whole, func(a, b wholePart) bool {
			return a.More == b.More && bytes.Equal(a.Result, b.Result) && (len(a.Entries)+len(b.Entries) == 0 || reflect.DeepEqual(a.Entries, b.Entries))
		}) {
			t.Fatalf("the answer is %.500s", &written)
		}
		cut := rapid.IntRange(0, written.Len()-1).Draw(t, "cut")
		if _, err := readParts(bytes.NewReader(written.Bytes()[:cut]), partitions, held); err == nil {
			t.Fatal("a beginning was taken for the answer")
		}
	})
}

func TestAPageIsTheSortedEntriesUpToTheFirstGap(t *testing.T) {
	held := (&spool.Dir{Path: t.TempDir(), MaxBytes: 1 << 30}).New()
	rapid.Check(t, func(t *rapid.T) {
		defer held.Close()
		whole, partitions := drawParts(t)
		limit := rapid.IntRange(1, 20).Draw(t, "limit")
		var (
			want, got []Entry
			ends      [][]byte
			wantNext  []byte
		)
		for _, p := range whole {
			want = append(want, p.Entries...)
			if p.More {
				ends = append(ends, p.Entries[len(p.Entries)-1].Key)
			}
		}
		slices.SortStableFunc(want, func(a, b Entry) int { return bytes.Compare(a.Key, b.Key) })
		if len(want) > limit && !bytes.Equal(want[limit-1].Key, want[len(want)-1].Key) {
			ends = append(ends, want[limit-1].Key)
		}
		if len(ends) > 0 {
			wantNext = after(slices.MinFunc(ends, bytes.Compare))
			want = slices.DeleteFunc(want, func(e Entry) bool { return bytes.Compare(e.Key, wantNext) >= 0 })
		}
		next, err := merge(spooled(t, held, whole, partitions), limit, func(e Entry) error {
			got = append(got, e)
			return nil
		})
		if err != nil || !bytes.Equal(next, wantNext) || !reflect.DeepEqual(got, want) {
			t.Fatalf("the page has %d entries, not %d, and goes on at %.200q: %v", len(got), len(want), next, err)
		}
	})
}
