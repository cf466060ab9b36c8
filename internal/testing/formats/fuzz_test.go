package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"testing"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/wire"
)

func graphsOf(f *testing.F) (graphs []*plan.Graph) {
	for _, app := range subjects {
		graph, err := plan.Build(app.Topology)
		if err != nil {
			f.Fatal(err)
		}
		graphs = append(graphs, graph)
	}
	return graphs
}

func expectKnown(t *testing.T, err error) {
	if err != nil && !errors.Is(err, wire.ErrMalformed) && !errors.Is(err, wire.ErrNewer) {
		t.Fatalf("%v says neither that the data is newer nor that it is malformed", err)
	}
}

// No bytes make a store's codecs panic, or keep memory that the caller will reuse.
func FuzzStores(f *testing.F) {
	graphs := graphsOf(f)
	for _, app := range subjects {
		for _, parts := range readSample(f, "testdata/v1/"+app.Name+".json.gz").Topics {
			for _, r := range parts[0].Records[:min(len(parts[0].Records), 2)] {
				f.Add(r.Key)
				f.Add(r.Value[min(len(r.Value), 1):])
			}
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, graph := range graphs {
			for _, store := range graph.Stores {
				if store.Queryable() {
					expectOwnMemory(t, store.Name, data, store.Keys.Decode)
					expectOwnMemory(t, store.Name, data, store.Values.Decode)
				}
			}
		}
	})
}

func expectOwnMemory[T any](t *testing.T, store string, data []byte, decode func([]byte) (T, error)) {
	lent := bytes.Clone(data)
	value, err := decode(lent)
	before := fmt.Sprint(value)
	clear(lent)
	if err == nil && fmt.Sprint(value) != before {
		t.Errorf("%s decoded %s, which changed with the caller's bytes", store, before)
	}
}

// Whatever a member says, the leader's answer can be read.
func FuzzGroupMessages(f *testing.F) {
	stored := readSample(f, "testdata/v1/topk.json.gz")
	honest, _ := assign.DecodeReport(stored.Report)
	f.Add(stored.Report)
	f.Add(stored.Assignment)
	f.Add(stored.Manifest)
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := assign.DecodeAssignment(data)
		expectKnown(t, err)
		_, err = manifest.Decode(data)
		expectKnown(t, err)
		report, err := assign.DecodeReport(data)
		expectKnown(t, err)
		if err != nil {
			return
		}
		reports := []assign.Report{honest, report}
		for i, assignment := range assign.Balance(reports) {
			if _, err := assign.DecodeAssignment(assignment.Encode(&reports[i])); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// Every row that an app's parser accepts is one that its input topic can decode.
func FuzzFiles(f *testing.F) {
	graphs := graphsOf(f)
	for _, app := range subjects[1:] {
		before, _ := app.load()
		f.Add(string(before[0].Value) + "\r\n\r\n" + string(before[1].Value))
	}
	f.Add("\ufeffTicks\nsymbol;ts;type;price;size\n\"A;B\";03.04.2024 10:00:00;Trade;1.234,5;1 000\nA;13/04/2024 1:00 PM;quote;;\n")
	f.Add("#RIC,Date[G],Time[G],Type,Price,Volume,Ask Price,Ask Size\nA,01-AUG-2011,09:30:00.123,Quote,,,10.5,3\n")
	f.Add("id\ttimestamp\tvalue\tproperty\tplug_id\thousehold_id\thouse_id\n1\t1377986401\t68.451\t0\t11\t0\t0\n")
	f.Fuzz(func(t *testing.T, text string) {
		for i, app := range subjects {
			if app.Parser == nil {
				continue
			}
			records, report, _ := apptest.Parse(t, app.App, text)
			if int64(len(records)) != report.Good {
				t.Fatalf("%s made %d records of %d good rows", app.Name, len(records), report.Good)
			}
			for _, r := range records {
				topic := graphs[i].TopicsWhere(func(t *plan.Topic) bool { return t.Name == cmp.Or(r.Topic, feed.Input) })[0]
				if _, err := topic.Values.Decode(r.Value); err != nil {
					t.Fatalf("%s made %q: %v", app.Name, r.Value, err)
				}
			}
		}
	})
}
