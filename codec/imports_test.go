package codec_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A plain Kafka client may share an app's codecs, and should not link the engine.
func TestNoCodecDependsOnProcessor(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./...")
	list.Stderr = t.Output()
	packages, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(strings.Fields(string(packages)), "github.com/weirstream/weir/processor") {
		t.Error("a package under codec imports processor, directly or not")
	}
}
