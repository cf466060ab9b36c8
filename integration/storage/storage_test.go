//go:build integration

package storage_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/storagetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	_ "github.com/weirstream/weir/kstore/s3"
)

func open(t *testing.T, url string) config.Storage {
	opened, err := storage.Open(config.Place{URL: url})
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

// The tests share a server, which is slow to start.
func TestS3(t *testing.T) {
	server := testrig.StartS3(t)
	server.Setenv(t)
	bucket := "s3://" + server.Bucket + "/"
	t.Run("IsAStorage", func(t *testing.T) {
		storagetest.Run(t, func(t *testing.T, prefix string) config.Storage { return open(t, bucket+prefix) })
	})
	t.Run("NoBucket", func(t *testing.T) {
		_, err := open(t, "s3://none").Get(t.Context(), "name")
		storagetest.ExpectError(t, err, "no such bucket")
	})
	t.Run("WrongSecret", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
		storagetest.ExpectErrors(t, open(t, bucket), "AWS_SECRET_ACCESS_KEY")
	})
	t.Run("RestoresALostDisk", func(t *testing.T) {
		t.Setenv("AWS_REGION", "")
		expectLostDiskRestored(t, bucket+"apps")
	})
}

func TestAFolderRestoresALostDisk(t *testing.T) { expectLostDiskRestored(t, t.TempDir()) }

func expectLostDiskRestored(t *testing.T, place string) {
	a, blobs := livetest.New(t, testrig.Kafka(t), wordcount.App().Topology), open(t, place)
	a.Checkpoints, a.CheckpointInterval = config.Place{URL: place}, 20*time.Millisecond
	root := "checkpoints/" + a.AppID + "/"
	former := root + "counts/" + strings.Repeat("0", 32) + "/0/manifest"
	a.Check(blobs.Put(t.Context(), former, []byte("of an earlier generation")))
	const words = 2000
	var line strings.Builder
	for word := range words {
		fmt.Fprintf(&line, "%c%c%c ", 'a'+word%26, 'a'+word/26%26, 'a'+word/26/26)
	}

	a.Send("input", 0, kgo.StringRecord(line.String()))
	stop := a.Start()
	testrig.Eventually(t, livetest.Patience, func() error {
		names, err := blobs.List(t.Context(), root)
		manifests := slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, "/manifest") })
		if len(manifests) != 2 || slices.Contains(manifests, former) {
			return errors.Join(fmt.Errorf("the manifests are %q", manifests), err)
		}
		return nil
	})
	stop()

	var log strings.Builder
	a.StateDir, a.Logger = t.TempDir(), slog.New(slog.NewTextHandler(&log, nil))
	a.Send("input", 0, kgo.StringRecord(line.String()))
	a.Check(a.Run(config.UntilEnd))
	if restores := strings.Count(log.String(), "restored from the storage"); restores != 2 {
		t.Errorf("%d of 2 partitions were restored from their checkpoints: %s", restores, &log)
	}
	got, want := map[string]string{}, map[string]string{}
	for _, r := range a.Read("output") {
		got[string(r.Key)] = string(r.Value)
	}
	for word := range strings.FieldsSeq(line.String()) {
		want[word] = fmt.Sprintf(`{"word":%q,"count":2}`, word)
	}
	if !maps.Equal(got, want) {
		t.Errorf("the %d last counts are not %d of 2", len(got), len(want))
	}
}
