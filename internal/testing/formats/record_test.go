//go:build integration

package formats

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/restore/checkpoint"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/internal/wire/record"
)

var recordTo = flag.String("record", "", "a new folder, such as testdata/v2, to keep today's samples in")

// Without -record, this keeps the recorder working until the next version needs it.
func TestRecordSamples(t *testing.T) {
	for _, app := range subjects {
		t.Run(app.Name, func(t *testing.T) {
			s := newSite(t, app.App)
			before, _ := app.load()
			s.stopMidway(apptest.TrainingFirst(before))
			stored := s.sample()
			resumed := newSite(t, app.App)
			resumed.loadTopics(stored, true)
			resumed.expectResults(app, stored)
			if *recordTo != "" {
				s.check(writeSample(filepath.Join(*recordTo, app.Name+".json.gz"), stored))
			}
		})
	}
}

// stopMidway leaves calls pending, and repartition records unread.
func (s *site) stopMidway(records []feed.Record) {
	last := len(records) - 10
	s.send(records[:last])
	s.run(everyTask)
	s.send(records[last:])
	serviceDown = true
	defer func() { serviceDown = false }()
	s.run(func(id plan.TaskID) bool {
		return slices.ContainsFunc(s.Graph.Stage(id.Stage).Inputs, (*plan.Topic).IsInput)
	})
}

func (s *site) sample() *sample {
	stored := &sample{Topics: map[string][]partitionSample{}, Files: map[string][]byte{}}
	s.sampleRedis(stored)
	for _, topic := range s.Graph.Topics {
		for p := range topic.Partitions {
			position, err := s.cluster.Position(topic, p)
			s.check(err)
			stored.Topics[topic.Kafka] = append(stored.Topics[topic.Kafka], partitionSample{s.log(topic, p), position.Offset, position.Metadata()})
		}
	}
	disk := os.DirFS(s.Settings.StateDir)
	s.check(fs.WalkDir(disk, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			stored.Files[name], err = fs.ReadFile(disk, name)
		}
		return err
	}))
	report := assign.Report{Version: assign.Version, Instance: "one", Stages: assign.StagesOf(s.Graph), Copies: []assign.Copy{{Task: s.Graph.Tasks()[0], Offset: 1}}}
	stored.Report, stored.Assignment = report.Encode(), assign.Balance([]assign.Report{report})[0].Encode(&report)
	stored.Manifest = s.cluster.Manifest.Encode()
	return stored
}

type tail struct{ record.Reader }

func (tail) Close() {}

func (s *site) sampleRedis(stored *sample) {
	ctx := s.t.Context()
	client, vault := s.startRedis()
	s.withDisk(func() {
		uploader := checkpoint.Uploader{Vault: vault, DB: s.DB, Share: func() float64 { return 1 },
			Tail: func(changelog *plan.Topic, partition int32, offset int64, _ func()) checkpoint.Tail {
				return tail{s.cluster.Read(changelog, partition, offset)}
			}}
		uploader.Upload(ctx, s.parts())
	})
	stored.RedisStrings, stored.RedisHashes = map[string]string{}, map[string]map[string][]byte{}
	for _, key := range client.Keys(ctx, "*").Val() {
		if client.Type(ctx, key).Val() == "string" {
			stored.RedisStrings[key] = client.Get(ctx, key).Val()
			continue
		}
		stored.RedisHashes[key] = map[string][]byte{}
		for field, value := range client.HGetAll(ctx, key).Val() {
			stored.RedisHashes[key][field] = []byte(value)
		}
	}
}

// writeSample never replaces one: a released version's samples stay as they are.
func writeSample(path string, stored *sample) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	compressed := gzip.NewWriter(file)
	return errors.Join(json.NewEncoder(compressed).Encode(stored), compressed.Close(), file.Close())
}
