package formats

import (
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/bargainindex"
	"github.com/weirstream/weir/apps/smartgrid"
	"github.com/weirstream/weir/apps/spamfilter"
	"github.com/weirstream/weir/apps/topk"
	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A subject is an app and its load, of which a sample has seen the first records.
type subject struct {
	cli.App
	keys    int
	spacing time.Duration
}

var subjects = []subject{
	{operators(), 12, 100 * time.Millisecond},
	{wordcount.App(), 100, time.Second},
	{topk.App(), 400, 40 * time.Millisecond},
	{spamfilter.App(), 100, time.Second},
	{smartgrid.App(), 8, 4 * time.Second},
	{bargainindex.App(), 10, time.Second},
}

const sampled = 150

func (s subject) load() (before, after []feed.Record) {
	all := apptest.Generate(s.App, feed.Options{Keys: s.keys, Seed: 1}, 8*sampled, s.spacing)
	return all[:sampled], all[sampled:]
}

// A sample is all that an app had stored when it was stopped.
type sample struct {
	Topics                       map[string][]partitionSample
	Files                        map[string][]byte // of the state directory
	RedisStrings                 map[string]string
	RedisHashes                  map[string]map[string][]byte
	Manifest, Report, Assignment []byte
}

type partitionSample struct {
	Records  []record.Raw
	Offset   int64
	Metadata string
}

// eachSample runs a subtest on every app's sample of every version.
func eachSample(t *testing.T, test func(*testing.T, subject, *sample)) {
	for _, s := range subjects {
		paths, _ := filepath.Glob(filepath.Join("testdata", "v*", s.Name+".json.gz"))
		if len(paths) == 0 {
			t.Errorf("%s has no sample", s.Name)
		}
		for _, path := range paths {
			name := filepath.Base(filepath.Dir(path)) + "/" + s.Name
			t.Run(name, func(t *testing.T) {
				stored := readSample(t, path)
				if name == "v1/operators" {
					stored.mendTimerResults(t)
				}
				test(t, s, stored)
			})
		}
	}
}

func readSample(t testing.TB, path string) (stored *sample) {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(text).Decode(&stored)
	}
	if err != nil {
		t.Fatal(err)
	}
	return stored
}

func (s *site) loadTopics(stored *sample, changes bool) {
	s.fillTopics(stored, changes)
	s.check(s.admitAnew())
}

// fillTopics gives the site a sample's logs, offsets and manifest. Without changes, a changelog
// has its length and nothing to restore, so state can only come from another copy.
func (s *site) fillTopics(stored *sample, changes bool) {
	for _, topic := range s.Graph.Topics {
		for p, part := range stored.Topics[topic.Kafka] {
			for _, r := range part.Records {
				if topic.Role == plan.Changelog && !changes {
					r.Value = nil
				}
				s.cluster.Append(topic, int32(p), r)
			}
			position, err := wire.ParsePosition(part.Offset, part.Metadata)
			s.check(err)
			epoch := &task.Epoch{Task: plan.TaskID{Partition: int32(p)}, Positions: []task.Position{{Topic: topic, Position: position}}}
			s.check(s.cluster.Commit(epoch))
		}
	}
	var err error
	s.cluster.Manifest, err = manifest.Decode(stored.Manifest)
	s.check(err)
}

func (s *site) loadFiles(stored *sample) {
	for name, content := range stored.Files {
		path := filepath.Join(s.Settings.StateDir, name)
		s.check(os.MkdirAll(filepath.Dir(path), 0o700))
		s.check(os.WriteFile(path, content, 0o600))
	}
}

// finish runs the rest of the load, and returns all the results.
func (s *site) finish(of subject) []string {
	s.run(everyTask)
	_, after := of.load()
	s.send(slices.DeleteFunc(after, func(r feed.Record) bool { return r.Topic != "" })) // a global store that changes has no one answer
	s.run(everyTask)
	return s.results()
}

// expectResults compares with a new app that reads the sample's input from the start.
func (s *site) expectResults(of subject, stored *sample) {
	s.t.Helper()
	fresh := newSite(s.t, of.App)
	for _, topic := range fresh.Graph.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() || t.Feeds != nil }) {
		for p, part := range stored.Topics[topic.Kafka] {
			for _, r := range part.Records {
				fresh.cluster.Append(topic, int32(p), r)
			}
		}
	}
	before := len(s.results())
	got, want := s.finish(of), fresh.finish(of)
	if len(want) < before || len(want) == 0 {
		s.t.Fatalf("the sample has %d results, and a new app gives %d", before, len(want))
	}
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			s.t.Fatalf("there are %d results and should be %d; from the first that differs:\n got %s\nwant %s", len(got), len(want), got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
}
