package testrig

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

//go:embed requirements.txt
var requirements []byte

// Python runs a script to its end with Confluent's client at hand, and fails the test with its
// output if it fails. pip runs only the first time that a requirements.txt is used on a machine.
func Python(t testing.TB, script string, args ...string) {
	t.Helper()
	cache, err := os.UserCacheDir()
	check(t, "find the cache folder", err)
	dir := filepath.Join(cache, "weir", fmt.Sprintf("python-%.6x", sha256.Sum256(requirements)))
	python := filepath.Join(dir, "venv", "bin", "python")
	check(t, "install confluent-kafka, which needs Python 3.11 or later with venv", locked(dir, func() error {
		// A venv cannot be renamed, so this file tells a whole one from an interrupted one.
		done, list := filepath.Join(dir, "installed.txt"), filepath.Join(dir, "requirements.txt")
		if _, err := os.Stat(done); err == nil && run(exec.Command(python, "--version")) == nil {
			return nil
		}
		if err := os.WriteFile(list, requirements, 0o644); err != nil {
			return err
		}
		if err := run(exec.Command("python3", "-m", "venv", "--clear", filepath.Join(dir, "venv"))); err != nil {
			return err
		}
		if err := run(exec.Command(python, "-m", "pip", "install", "--quiet", "--only-binary=:all:", "--requirement", list)); err != nil {
			return err
		}
		return os.Rename(list, done)
	}))
	check(t, "run "+script, run(exec.Command(python, append([]string{script}, args...)...)))
}
