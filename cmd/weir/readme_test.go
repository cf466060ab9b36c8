package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// block returns the README's first block of code in a language, that has a beginning.
func block(t *testing.T, language, beginning string) string {
	readme, err := os.ReadFile("../../README.md")
	_, rest, found := strings.Cut(string(readme), "```"+language+"\n"+beginning)
	if err != nil || !found {
		t.Fatalf("the README has no %s block: %v", language, err)
	}
	code, _, _ := strings.Cut(rest, "```")
	return beginning + code
}

func shell(t *testing.T, command string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Dir, cmd.Stderr = "../..", t.Output()
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(printed)
}

func TestTheFirstCommandPrintsCounts(t *testing.T) {
	command, _, _ := strings.Cut(block(t, "sh", ""), "\n")
	if printed := shell(t, command); !strings.Contains(printed, `{"word":"weir","count":`) {
		t.Errorf("%s printed %.200s", command, printed)
	}
}

func TestTheProgramPrintsWhatIsShown(t *testing.T) {
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(block(t, "go", "")), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PROGRAM", program)
	command, want, _ := strings.Cut(strings.TrimPrefix(block(t, "console", "$ printf"), "$ "), "\n")
	if got := shell(t, strings.Replace(command, "go run .", `go run "$PROGRAM"`, 1)); got != want {
		t.Errorf("it printed\n%s\nand the README shows\n%s", got, want)
	}
}

func TestTheQueryIsTheExampleAndPrintsWhatIsShown(t *testing.T) {
	if example := shell(t, "cat examples/sql/revenue.sql"); !strings.HasSuffix(example, block(t, "sql", "")) {
		t.Errorf("the README does not show\n%s", example)
	}
	command, want, _ := strings.Cut(strings.TrimPrefix(block(t, "console", "$ go run ./cmd/weir"), "$ "), "\n")
	if got := shell(t, command); got != want {
		t.Errorf("it printed\n%s\nand the README shows\n%s", got, want)
	}
}
