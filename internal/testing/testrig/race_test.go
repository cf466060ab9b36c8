//go:build race

package testrig_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// A witness notes the errors that would have failed its test.
type witness struct {
	testing.TB
	errors string
}

func (w *witness) Errorf(format string, args ...any) { w.errors += fmt.Sprintf(format, args...) }

func TestARaceInAKilledChildFailsTheTest(t *testing.T) {
	var w witness
	t.Run("race, then die", func(t *testing.T) {
		w.TB = t
		racer := testrig.Start(&w, testrig.Build(t, "./internal/testing/testrig/testdata/racer"))
		testrig.Eventually(t, time.Minute, func() error {
			if racer.Stdout() == "" {
				return errors.New("no output")
			}
			return nil
		})
		racer.Kill()
	})
	if !strings.Contains(w.errors, "DATA RACE") || !strings.Contains(w.errors, "racer/main.go") {
		t.Errorf("the test was told %q, and not of the race", w.errors)
	}
}
