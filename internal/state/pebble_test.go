package state

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestAFullDiskIsKnownThroughPebblesFatalMessage(t *testing.T) {
	err := fatalError("MANIFEST flush failed: %v", []any{&fs.PathError{Op: "write", Path: "M", Err: syscall.ENOSPC}})
	if want := "MANIFEST flush failed: write M: no space left on device"; !errors.Is(err, syscall.ENOSPC) || err.Error() != want {
		t.Errorf("got %q, want %q with its cause", err, want)
	}
}

// A heldDisk makes no table until it is let go.
type heldDisk struct {
	vfs.FS
	letGo chan struct{}
}

func (d heldDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasSuffix(name, ".sst") {
		<-d.letGo
	}
	return d.FS.Create(name, category)
}

// That happens when one store is restored from a checkpoint while its neighbours are flushed.
func TestAFlushThatAnExciseCancelsIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
		}
		disk := heldDisk{vfs.NewMem(), make(chan struct{})}
		db, err := Open("db", Options{FS: disk, Memory: 64 << 20, Log: slog.Default()})
		must(err)
		defer db.Close()
		b := db.lsm.newBatch()
		for i := range 4000 { // Pebble looks for a cancellation between one table and the next
			must(b.set(fmt.Append(nil, "a", i), make([]byte, 1<<10)))
		}
		must(errors.Join(b.set([]byte("z"), []byte("2")), b.commit(), b.close()))
		flushed, err := db.lsm.flush()
		must(err)
		synctest.Wait()
		must(db.lsm.excise(Span{From: []byte("m"), To: []byte("n")}))
		close(disk.letGo)
		<-flushed
		must(db.Err())
		if value, err := db.lsm.get([]byte("z"), nil, false); err != nil || string(value) != "2" {
			t.Errorf("got %q and %v", value, err)
		}
	})
}
