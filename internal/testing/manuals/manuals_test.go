package manuals

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestEveryReleasesManualStillWorks(t *testing.T) {
	root, err := filepath.Abs("../../..")
	if err != nil {
		t.Fatal(err)
	}
	dependOn(t, root)
	releases, err := os.ReadDir("testdata")
	if err != nil || len(releases) == 0 {
		t.Fatalf("there are no manuals: %v", err)
	}
	for _, release := range releases {
		t.Run(release.Name(), func(t *testing.T) {
			// A workspace gives the module today's Weir and its dependencies. The
			// module's path keeps it out of internal/.
			module, workspace := filepath.Join("testdata", release.Name()), filepath.Join(t.TempDir(), "go.work")
			t.Setenv("GOWORK", workspace)
			absolute, err := filepath.Abs(module)
			if err != nil {
				t.Fatal(err)
			}
			runGo(t, module, "work", "init", root, absolute)
			runGo(t, module, "test", "-count=1", "-timeout=5m", "./...")
		})
	}
}

// dependOn lists every folder, so that go test drops a cached pass when a file changes.
func dependOn(t *testing.T, root string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && (entry.Name() == "bin" || strings.HasPrefix(entry.Name(), ".")) {
			return filepath.SkipDir
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func runGo(t *testing.T, dir string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v in %s: %v\n%s", cmd, dir, err, output)
	}
	t.Logf("%s", output)
}
