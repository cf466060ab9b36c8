package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var built = struct {
	sync.Mutex
	programs map[string]string // by package
}{programs: map[string]string{}}

// Build compiles a main package, once in each test binary, and returns the
// program's path. pkg is relative to the module's root, such as "./cmd/weir".
// The program has the race detector if the test binary has.
func Build(t testing.TB, pkg string) string {
	t.Helper()
	built.Lock()
	defer built.Unlock()
	if built.programs[pkg] == "" {
		program, err := build(pkg)
		check(t, "build "+pkg, err)
		built.programs[pkg] = program
	}
	return built.programs[pkg]
}

// build writes to a fixed path under bin/, so that nothing is left to clean up
// and go build can skip linking a program that is up to date.
func build(pkg string) (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(goMod)))
	folder := "test"
	if raceEnabled() {
		folder = "test-race" // so that a run of one kind never replaces the other's programs
	}
	dir := filepath.Join(root, "bin", folder, pkg)
	program := filepath.Join(dir, filepath.Base(pkg))
	return program, locked(dir, func() error {
		cmd := exec.Command("go", "build", fmt.Sprint("-race=", raceEnabled()), "-o", program, pkg)
		cmd.Dir = root
		return run(cmd)
	})
}

// locked creates dir and calls work while no other process is working in it.
func locked(dir string, work func() error) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, ".lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

// run runs cmd to its end, and puts its output in the error if it fails.
func run(cmd *exec.Cmd) error {
	var output strings.Builder
	cmd.Stdout, cmd.Stderr = &output, &output
	c, err := spawn(cmd)
	if err != nil {
		return err
	}
	<-c.exited
	if !cmd.ProcessState.Success() {
		return fmt.Errorf("%v: %v\n%s", cmd, cmd.ProcessState, &output)
	}
	return nil
}
