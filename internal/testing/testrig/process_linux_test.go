package testrig_test

import (
	"bytes"
	"errors"
	"runtime"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestProcessIsSignalledAndMeasured(t *testing.T) {
	ballast := bytes.Repeat([]byte{1}, 128<<20) // would show in the child's rusage
	hog := testrig.Start(t, testrig.Build(t, "./internal/testing/testrig/testdata/hog"))
	runtime.KeepAlive(ballast)
	testrig.Eventually(t, time.Minute, func() error {
		if hog.Stdout() == "" {
			return errors.New("no output")
		}
		return nil
	})

	hog.Freeze()
	hog.Terminate()
	time.Sleep(100 * time.Millisecond)
	if !hog.Running() {
		t.Fatal("a frozen process handled SIGTERM")
	}
	hog.Thaw()
	if code := hog.Wait(time.Minute); code != 3 {
		t.Errorf("exit code %d, want 3", code)
	}
	if peak := hog.PeakRSS() >> 20; peak < 32 || peak >= 128 {
		t.Errorf("peak RSS is %d MiB, want the child's 32 or so", peak)
	}
	if hog.CPUTime() <= 0 {
		t.Error("no CPU time was counted")
	}
}
