//go:build integration

package chaos

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// smallDisk returns a folder on a file system of its own, which can be filled. It is
// mounted in a private namespace, so it needs no privilege and ends with the test.
func smallDisk(t *testing.T) string {
	dir := t.TempDir()
	holder := testrig.Start(t, "unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=128m tmpfs "$0" && echo mounted && exec sleep 86400`, dir)
	testrig.Eventually(t, patience, func() error {
		if !holder.Running() {
			t.Fatal("a small file system could not be mounted: this needs Linux with user namespaces")
		}
		if !strings.Contains(holder.Stdout(), "mounted") {
			return errors.New("not mounted")
		}
		return nil
	})
	return fmt.Sprintf("/proc/%d/root%s", holder.PID(), dir)
}

// fill takes all the room on the member's disk, and returns what gives it back.
func (m *member) fill() (free func()) {
	filler, err := os.Create(filepath.Join(m.disk, "filler"))
	for block := make([]byte, 1<<20); err == nil; {
		_, err = filler.Write(block)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		m.fleet.t.Fatal(err)
	}
	return func() {
		if err := errors.Join(filler.Close(), os.Remove(filler.Name())); err != nil {
			m.fleet.t.Fatal(err)
		}
	}
}

// corrupt flips a bit in about half of the member's files, and cuts others short.
func (m *member) corrupt(random *rand.Rand) {
	err := filepath.WalkDir(m.disk, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || random.IntN(2) == 0 {
			return err
		}
		content, err := os.ReadFile(path)
		if err != nil || len(content) == 0 {
			return err
		}
		at := random.IntN(len(content))
		if random.IntN(4) == 0 {
			content = content[:at]
		} else {
			content[at] ^= 1 << random.IntN(8)
		}
		return os.WriteFile(path, content, 0o600)
	})
	if err != nil {
		m.fleet.t.Fatal(err)
	}
}
