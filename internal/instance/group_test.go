package instance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestStateCarriesOnAfterARestart(t *testing.T) {
	a := newApp(t)
	disk := onDisk(t.TempDir())
	a.send("a b a", "c a")
	a.runToEnd(disk)
	a.expectExact()

	a.send("a c")
	expectNoPhrase(t, a.runToEnd(disk), "rebuilding")
	a.expectExact()

	a.send("a b")
	expectPhrases(t, a.runToEnd(), "restored")
	a.expectExact()
}

func TestInstancesComeAndGoUnderLoad(t *testing.T) {
	a := newApp(t)
	stopLoad := a.load()
	first := a.start()
	a.awaitProgress()
	a.start()
	third := a.start()
	a.awaitBalance(3)
	a.awaitProgress()
	first.stop()
	third.stop()
	a.awaitProgress()
	stopLoad()
	a.awaitExact()
}

func TestColdStartsRebalanceEachOtherMidRestore(t *testing.T) {
	a := newApp(t)
	a.send(distinct(20_000)...)
	a.runToEnd()
	// Counted before its word had been restored, a line would give 1 again.
	a.send(distinct(20_000)...)
	for range 4 {
		a.awaitPhrase(a.start().logged, "assigned")
	}
	a.awaitBalance(4)
	a.awaitExact()
}

func TestTaskGoesActiveStandbyActive(t *testing.T) {
	a := newApp(t)
	a.settings.Standbys = 1
	stopLoad := a.load()
	a.start()
	a.awaitProgress()
	second := a.start()
	for _, m := range a.awaitBalance(2).Members {
		if len(m.Assignment.Standby) != 1 {
			t.Errorf("%s stands by for %v, not for the other's one stateful task", m.Instance, m.Assignment.Standby)
		}
	}
	a.awaitProgress()
	second.stop()
	a.awaitProgress()
	stopLoad()
	a.awaitExact()
}

func TestKeepingItsPlaceRestartsWithNoRebalance(t *testing.T) {
	a := newApp(t)
	disk := onDisk(t.TempDir())
	a.settings.KeepPlace, a.settings.SessionTimeout = true, patience/2
	stopLoad := a.load()
	other, deployed := a.start(), a.start(disk)
	a.awaitBalance(2)
	a.awaitChangesOfEachTask() // until then, the copy that the other has given up may be the fresher
	before := other.logged()
	deployed.stop()
	a.start(disk)
	stopLoad()
	a.awaitExact()
	since := other.logged()[len(before):]
	expectNoPhrase(t, since, "restored")
	if testrig.OnKafka() { // the in-memory broker rebalances whenever a member's metadata changes
		expectNoPhrase(t, since, "assigned")
	}
}

func TestAClonedDiskStopsOneOfItsInstances(t *testing.T) {
	a := newApp(t)
	original, clone := t.TempDir(), filepath.Join(t.TempDir(), "clone")
	a.send("a b")
	a.runToEnd(onDisk(original))
	a.check(os.CopyFS(clone, os.DirFS(original)))

	stopLoad := a.load()
	first := a.start(onDisk(original))
	a.awaitProgress()
	a.start(onDisk(clone))
	if err := first.wait(); err == nil {
		t.Fatal("the first instance stopped with no error")
	} else {
		expectPhrases(t, err.Error(), "another instance has joined with this one's ID", "--instance-id")
	}
	stopLoad()
	a.awaitExact()
}

func TestTheSameCommandTwiceGivesTwoInstances(t *testing.T) {
	a := newApp(t)
	disk := onDisk(t.TempDir())
	a.start(disk)
	a.start(disk)
	a.awaitBalance(2)
	a.send("a b a")
	a.awaitExact()
}

func TestUntilEndWaitsForWorkOnOtherInstances(t *testing.T) {
	a := newApp(t)
	a.send(distinct(3000)...)
	slow := func(s *config.Settings) { s.MaxRate = 20 }
	a.awaitPhrase(a.start(slow).logged, "assigned")
	a.runToEnd()
	a.expectExact()
}
