package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// The race detector tells of a race by its exit code, which a child that is killed
// never gives. So children write their reports to files as they make them, and the
// test reads those when it ends. A child's own children inherit the setting.

const raceReport = "race" // the detector appends a dot and the process's ID

// raceEnabled reports whether this binary was built with the race detector.
func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// reportRacesIn keeps the options that cmd's GORACE has already.
func reportRacesIn(dir string, cmd *exec.Cmd) {
	env, options := cmd.Environ(), ""
	for _, variable := range env {
		if value, ok := strings.CutPrefix(variable, "GORACE="); ok {
			options = value
		}
	}
	// Without the quotes, a comma from the test's name would end the path.
	cmd.Env = append(env, fmt.Sprintf(`GORACE=%s log_path="%s"`, options, filepath.Join(dir, raceReport)))
}

func expectNoRaceIn(t testing.TB, dir string, cmd *exec.Cmd) {
	files, err := os.ReadDir(dir)
	check(t, "look for race reports", err)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), raceReport+".") {
			report, err := os.ReadFile(filepath.Join(dir, file.Name()))
			check(t, "read a race report", err)
			t.Errorf("the race detector reported in %v:\n%s", cmd, report)
		}
	}
}
