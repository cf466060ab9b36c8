package task

import (
	"go/build"
	"strings"
	"testing"
)

// A panic in a library that is not listed would be taken for the user's.
func TestEveryLibraryThatATaskCallsIsListed(t *testing.T) {
	const module = "github.com/weirstream/weir/"
	for _, folder := range []string{"internal/task", "internal/task/async", "internal/state", "internal/plan", "internal/plan/partition", "internal/wire", "kstore", "processor", "redissink", "windows"} {
		found, err := build.ImportDir("../../"+folder, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range found.Imports {
			host, _, _ := strings.Cut(path, "/")
			if strings.Contains(host, ".") && !strings.HasPrefix(path, module) && !hasAnyPrefix(path, ownLibraries) {
				t.Errorf("%s imports %s: add it to ownLibraries", folder, path)
			}
		}
	}
}
