package spool_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
)

func TestAFileGivesWhatItTookAndLeavesNothing(t *testing.T) {
	dir := &spool.Dir{Path: t.TempDir(), MaxBytes: 1 << 20}
	f := dir.New()
	var want []byte
	for i, size := range []int{0, 5, 16<<10 - 5, 1, 40 << 10, 7} {
		piece := bytes.Repeat([]byte{byte(i)}, size)
		_, _ = f.Write(piece)
		want = append(want, piece...)
		if err := iotest.TestReader(f.Reader(), want); err != nil {
			t.Fatalf("after %d bytes: %.200v", len(want), err)
		}
	}
	if left, _ := os.ReadDir(dir.Path); len(left) > 0 {
		t.Errorf("the directory has %v", left)
	}
}

func TestFilesShareOneLimit(t *testing.T) {
	dir, half := &spool.Dir{Path: t.TempDir(), MaxBytes: 3 << 20}, make([]byte, 2<<20)
	first, second := dir.New(), dir.New()
	_, _ = first.Write(half)
	if _, err := second.Write(half); first.Err() != nil || api.StatusOf(err) != http.StatusServiceUnavailable {
		t.Fatalf("the errors are %v and %v", first.Err(), err)
	}
	if _, err := second.Write([]byte("x")); err == nil {
		t.Error("a file with a hole took more")
	}
	first.Close()
	second.Close()
	if _, err := second.Write(half); err != nil {
		t.Error(err)
	}
}

func TestALittleIsHeldWithNoDisk(t *testing.T) {
	f := (&spool.Dir{Path: filepath.Join(t.TempDir(), "gone"), MaxBytes: 1 << 30}).New()
	_, _ = f.Write(make([]byte, 500<<10))
	if got, err := io.ReadAll(f.Reader()); len(got) != 500<<10 || err != nil {
		t.Errorf("it gave %d bytes, %v", len(got), err)
	}
	if _, err := f.Write(make([]byte, 1<<20)); err == nil {
		t.Error("memory took the place of the disk")
	}
}
