package engine

import (
	"testing"
	"time"
)

// TidyOften is for tests that do not run in parallel.
func TidyOften(t *testing.T) {
	interval, lifetime := tidyInterval, copyLifetime
	tidyInterval, copyLifetime = 100*time.Millisecond, 200*time.Millisecond
	t.Cleanup(func() { tidyInterval, copyLifetime = interval, lifetime })
}
