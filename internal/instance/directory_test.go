package instance_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/instance/slot"
	"github.com/weirstream/weir/processor"
)

func startOnADoomedDisk(t *testing.T, flushEvery time.Duration) (a *app, i *run, dir string) {
	a, dir = newApp(t), t.TempDir()
	a.run = func(ctx context.Context, s config.Settings, define func(*processor.Topology)) error {
		s.CheckpointInterval = flushEvery
		return processor.Run(ctx, s, define)
	}
	a.send(distinct(200)...)
	i = a.start(onDisk(dir))
	a.awaitExact()
	return a, i, dir
}

// deleteAtOnce leaves no moment at which the instance could see half of a directory.
func deleteAtOnce(dir string) error {
	return errors.Join(os.Rename(dir, dir+"-deleted"), os.RemoveAll(dir+"-deleted"))
}

func TestADeletedStateDirectoryIsRebuilt(t *testing.T) {
	a, i, dir := startOnADoomedDisk(t, 50*time.Millisecond)
	identity := filepath.Join(dir, a.settings.AppID, "0", "slot.json")
	before, err := os.ReadFile(identity)
	a.check(err)
	a.check(deleteAtOnce(dir))
	a.send(distinct(200)...)
	a.awaitPhrase(i.logged, "rebuilt")
	a.send(distinct(200)...)
	a.awaitExact()
	if after, err := os.ReadFile(identity); string(after) != string(before) {
		t.Errorf("the identity was %s and is %s: %v", before, after, err)
	}
	other, err := slot.Lock(dir, a.settings.AppID)
	a.check(err)
	defer other.Unlock()
	if filepath.Base(other.Dir) != "1" {
		t.Errorf("another instance was given %s", other.Dir)
	}
	i.stop()
}

func TestAnInstanceLeavesAloneADirectoryThatHasTakenThePlaceOfItsOwn(t *testing.T) {
	a, i, dir := startOnADoomedDisk(t, time.Hour)
	a.check(os.RemoveAll(dir))
	other, err := slot.Lock(dir, a.settings.AppID)
	a.check(err)
	defer other.Unlock()
	a.check(os.Mkdir(other.DataDir(), 0o700))
	a.send(distinct(200)...)
	a.awaitExact()
	i.stop()
	if files, err := os.ReadDir(other.DataDir()); len(files) > 0 || err != nil {
		t.Errorf("the other instance's directory has %v: %v", files, err)
	}
}
