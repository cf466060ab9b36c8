// Package apptest checks the bundled apps from outside, in bytes. It has a naive
// reference for each, which shares no code with the app, and runs an app on the
// test driver.
package apptest

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

// Start is the event time of the first record that [Generate] makes.
var Start = time.Date(2024, 2, 28, 23, 59, 0, 0, time.UTC)

// With gives an app parameters, each as "name=value".
func With(t testing.TB, app cli.App, params ...string) cli.App {
	t.Helper()
	for _, param := range params {
		name, value, _ := strings.Cut(param, "=")
		if err := app.Params.Set(name, value); err != nil {
			t.Fatal(err)
		}
	}
	return app
}

// Generate returns records from an app's generator, evenly spaced in event time.
func Generate(app cli.App, options feed.Options, count int, spacing time.Duration) (records []feed.Record) {
	next := app.Generator.New(options)
	for i := range count {
		records = append(records, clone(next(Start.Add(time.Duration(i)*spacing))))
	}
	return records
}

// Disorder shuffles each run of so many records.
func Disorder(records []feed.Record, places int, seed uint64) {
	random := feed.Options{Seed: seed}.Rand()
	for run := range slices.Chunk(records, places) {
		random.Shuffle(len(run), func(i, j int) { run[i], run[j] = run[j], run[i] })
	}
}

// Parse reads text as the app reads a file.
func Parse(t testing.TB, app cli.App, text string) (records []feed.Record, _ feed.Report, _ error) {
	report, err := feed.Read(t.Context(), feed.Source{Name: "file", Reader: strings.NewReader(text)}, app.Parser,
		func(r feed.Record) { records = append(records, clone(r)) })
	return records, report, err
}

// MustParse is [Parse] for a file that has no bad row.
func MustParse(t testing.TB, app cli.App, text string) []feed.Record {
	t.Helper()
	records, report, err := Parse(t, app, text)
	if err != nil || report.Bad > 0 {
		t.Fatalf("parsing: %v %v", err, report.Problems)
	}
	return records
}

// Fixture is [MustParse] for one of [testrig.Fixture]'s files.
func Fixture(t testing.TB, app cli.App, path string) []feed.Record {
	t.Helper()
	text, err := os.ReadFile(testrig.Fixture(t, path))
	if err != nil {
		t.Fatal(err)
	}
	return MustParse(t, app, string(text))
}

func clone(r feed.Record) feed.Record {
	return feed.Record{Topic: r.Topic, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value)}
}

func rawTopic(name string) processor.Topic[[]byte, []byte] {
	return processor.NewTopic(name, codec.Bytes, codec.Bytes)
}

// Send processes records. Those for the input go after those for other topics.
func Send(d *processortest.Driver, records []feed.Record) {
	var input []processor.Record[[]byte, []byte]
	for _, r := range records {
		raw := processor.Record[[]byte, []byte]{Key: r.Key, NullKey: r.Key == nil, Value: r.Value, NullValue: r.Value == nil}
		if r.Topic == "" {
			input = append(input, raw)
		} else {
			processortest.Send(d, rawTopic(r.Topic), raw)
		}
	}
	processortest.Send(d, rawTopic(feed.Input), input...)
}

// Output returns the rows that were written since it was last called.
func Output(d *processortest.Driver) (rows []Row) {
	for _, r := range processortest.Read(d, rawTopic("output")) {
		rows = append(rows, Row{string(r.Key), string(r.Value)})
	}
	return rows
}

// Run processes records and closes the last windows.
func Run(t testing.TB, app cli.App, records []feed.Record, with ...processortest.Option) *processortest.Driver {
	t.Helper()
	if app.Configure != nil {
		with = append(with, processortest.Settings(app.Configure))
	}
	d := processortest.New(t, app.Topology, with...)
	Send(d, records)
	d.Drain()
	return d
}

// RunRoughly is [Run] with tiny caches, and with a restart and a lost disk on the way.
func RunRoughly(t testing.TB, app cli.App, records []feed.Record, partitions int) *processortest.Driver {
	t.Helper()
	d := processortest.New(t, app.Topology, processortest.Partitions(partitions), processortest.TinyCaches())
	third := len(records) / 3
	Send(d, records[:third])
	d.Restart()
	Send(d, records[third:2*third])
	d.Crash()
	Send(d, records[2*third:])
	d.Drain()
	return d
}

// ExpectDeadLetter checks that an app sends a record to the dead-letter topic
// whole, with a reason that has the given words.
func ExpectDeadLetter(t testing.TB, app cli.App, record feed.Record, reason string) {
	t.Helper()
	d := Run(t, app, []feed.Record{record})
	letters := processortest.Read(d, processortest.DeadLetters)
	if len(letters) != 1 || letters[0].Value != string(record.Value) || len(Output(d)) > 0 {
		t.Fatalf("%.80q made the dead letters %.200v, want only itself", record.Value, letters)
	}
	for _, header := range letters[0].Headers {
		if header.Key == "weir-reason" && strings.Contains(string(header.Value), reason) {
			return
		}
	}
	t.Errorf("%.80q has the headers %s, want the reason %q", record.Value, letters[0].Headers, reason)
}

// ExpectBadRow checks that an app's parser skips a file's second line, and only
// that, with a reason that has the given words.
func ExpectBadRow(t testing.TB, app cli.App, good, bad, reason string) {
	t.Helper()
	records, report, err := Parse(t, app, good+"\n"+bad+"\n"+good)
	if err != nil || len(records) != 2 || report.Bad != 1 {
		t.Fatalf("around %.80q: got %d records, %d bad rows and %v", bad, len(records), report.Bad, err)
	}
	if problem := report.Problems[0].Error(); !strings.HasPrefix(problem, "file:2: ") || !strings.Contains(problem, reason) {
		t.Errorf("%.80q: got %q, want line 2 and %q", bad, problem, reason)
	}
}

// TrainingFirst puts the records for the input after all others.
func TrainingFirst(records []feed.Record) []feed.Record {
	slices.SortStableFunc(records, func(a, b feed.Record) int { return strings.Compare(b.Topic, a.Topic) })
	return records
}
