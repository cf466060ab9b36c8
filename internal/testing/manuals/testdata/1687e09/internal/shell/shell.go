// Package shell runs the commands that the manual shows.
package shell

import (
	"os/exec"
	"testing"
)

// Output returns what a command prints, and fails the test if the command fails.
func Output(t *testing.T, command string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Stderr = t.Output()
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(printed)
}

// Expect fails the test unless the command prints exactly that.
func Expect(t *testing.T, command, want string) {
	t.Helper()
	if got := Output(t, command); got != want {
		t.Errorf("%s printed\n%s\nand the manual shows\n%s", command, got, want)
	}
}
