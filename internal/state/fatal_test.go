package state

import (
	"errors"
	"io/fs"
	"syscall"
	"testing"
)

func TestAFullDiskIsKnownThroughPebblesFatalMessage(t *testing.T) {
	err := fatalError("MANIFEST flush failed: %v", []any{&fs.PathError{Op: "write", Path: "M", Err: syscall.ENOSPC}})
	if want := "MANIFEST flush failed: write M: no space left on device"; !errors.Is(err, syscall.ENOSPC) || err.Error() != want {
		t.Errorf("got %q, want %q with its cause", err, want)
	}
}
