package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func blocks(t *testing.T, language string) [][]string {
	page, err := os.ReadFile("../../docs/tutorial.md")
	if os.IsNotExist(err) {
		t.Skip("the example has been copied out of Weir's folder")
	}
	found := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(found) == 0 {
		t.Fatalf("the tutorial has no %s block: %v", language, err)
	}
	return found
}

func shell(t *testing.T, command string) string {
	cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
	cmd.Stderr = t.Output()
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return string(printed)
}

func TestTheTutorialShowsThisCode(t *testing.T) {
	code := shell(t, "cat *.go")
	for _, block := range blocks(t, "go") {
		if !strings.Contains(code, block[1]) {
			t.Errorf("the example does not have\n%s", block[1])
		}
	}
}

func TestTheTutorialsCommandsPrintWhatItShows(t *testing.T) {
	for _, session := range strings.Split(blocks(t, "console")[0][1], "$ ")[1:] {
		command, want, _ := strings.Cut(session, "\n")
		if got := shell(t, command); got != want {
			t.Errorf("%s printed\n%s\nand the tutorial shows\n%s", command, got, want)
		}
	}
}
