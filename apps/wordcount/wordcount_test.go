package wordcount

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

type line = processor.Record[string, string]

func generated(count int, options feed.Options) (lines []line) {
	next := App().Generator.New(options)
	for range count {
		lines = append(lines, line{NullKey: true, Value: string(next(time.Time{}).Value)})
	}
	return lines
}

var naiveToken = regexp.MustCompile(`[\pL\pM\p{Nd}]+`)

func countNaively(lines []line) map[string]int64 {
	counts := map[string]int64{}
	for _, l := range lines {
		for _, word := range naiveToken.FindAllString(norm.NFC.String(l.Value), -1) {
			counts[strings.ToLower(word)]++
		}
	}
	return counts
}

// readInto takes in the new totals, each of which must be higher than the last.
func readInto(t *testing.T, totals map[string]int64, d *processortest.Driver) {
	t.Helper()
	for _, r := range processortest.Read(d, output) {
		if r.Key != r.Value.Word || r.Value.Count <= totals[r.Key] {
			t.Fatalf("%+v follows a count of %d", r, totals[r.Key])
		}
		totals[r.Key] = r.Value.Count
	}
}

func TestAgreesWithANaiveCount(t *testing.T) {
	lines := append(generated(2000, feed.Options{Keys: 3000, Skew: 1, Seed: 1}),
		line{Key: "any", Value: "The THE the, don't_stop: 42 Café cafe\u0301 हिन्दी ½"}, line{Value: ""}, line{NullValue: true})
	for _, partitions := range []int{1, 7} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			d, totals := processortest.New(t, topology, processortest.Partitions(partitions)), map[string]int64{}
			for batch := 0; batch*300 < len(lines); batch++ {
				processortest.SendTo(d, input, batch%partitions, lines[batch*300:min(batch*300+300, len(lines))]...)
				readInto(t, totals, d)
				if batch == 3 {
					d.Crash()
				}
			}
			if want := countNaively(lines); !maps.Equal(totals, want) || totals["café"] != 2 {
				t.Errorf("%d words, %d of them café, differ from the reference's %d", len(totals), totals["café"], len(want))
			}
		})
	}
}

func TestCountsABook(t *testing.T) {
	book, err := os.Open(testrig.Fixture(t, "data/pg10100.txt"))
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	var lines []line
	if _, err := feed.Read(t.Context(), feed.Source{Reader: book}, App().Parser, func(r feed.Record) {
		lines = append(lines, line{Key: fmt.Sprint(len(lines)), Value: string(r.Value)})
	}); err != nil {
		t.Fatal(err)
	}
	d, totals := processortest.New(t, topology, processortest.Partitions(7)), map[string]int64{}
	processortest.Send(d, input, lines...)
	readInto(t, totals, d)
	var tokens int64
	for _, count := range totals {
		tokens += count
	}
	got := [...]int64{tokens, int64(len(totals)), totals["the"], totals["of"], totals["and"]}
	if want := [...]int64{69_198, 9_694, 4_781, 3_376, 2_058}; got != want || !maps.Equal(totals, countNaively(lines)) {
		t.Errorf("got %v, want %v and the reference's counts", got, want)
	}
}

func TestAWordIsWrittenOnceACommit(t *testing.T) {
	d := processortest.New(t, topology)
	processortest.Send(d, input, line{Value: "a a a"}, line{Value: "A"})
	if got := processortest.Read(d, output); len(got) != 1 || got[0].Value != (total{"a", 4}) {
		t.Errorf("got %+v", got)
	}
}

func TestALineThatIsNotTextIsADeadLetter(t *testing.T) {
	d := processortest.New(t, topology)
	processortest.Send(d, input, line{Value: "good caf\xe9"}, line{Value: "good"})
	got, dead := processortest.Read(d, output), processortest.Read(d, processortest.DeadLetters)
	if len(got) != 1 || got[0].Value != (total{"good", 1}) || len(dead) != 1 || dead[0].Value != "good caf\xe9" {
		t.Errorf("got %+v, and the dead letters %+v", got, dead)
	}
}

func TestWordsCostNoAllocation(t *testing.T) {
	d := processortest.New(t, topology)
	allocations := func(repeats int) float64 {
		l := line{Value: strings.Repeat("to be or not ", repeats)}
		return testing.AllocsPerRun(5, func() { processortest.Send(d, input, l) })
	}
	// The driver and the commit allocate, and not quite the same each time.
	if few, many := allocations(1), allocations(10_000); many > few+100 {
		t.Errorf("%v allocations for 4 words, and %v for 40,000", few, many)
	}
}

func TestGeneratedLines(t *testing.T) {
	generator := App().Generator
	for _, l := range generated(100, feed.Options{Keys: generator.Keys, Skew: generator.Skew}) {
		if len(strings.Fields(l.Value)) != 10 {
			t.Fatalf("%q is not ten words", l.Value)
		}
	}
	if words := countNaively(generated(500, feed.Options{Keys: 200})); len(words) != 200 {
		t.Errorf("%d words, not 200", len(words))
	}
}
