package syntax

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestSampleCasesParse(t *testing.T) {
	for line := range strings.Lines(readFile(t, testrig.Fixture(t, "sql/cases.jsonl"))) {
		var sample struct{ Name, SQL string }
		if err := json.Unmarshal([]byte(line), &sample); err != nil {
			t.Fatal(err)
		}
		statements := mustParse(t, sample.SQL)
		if _, ok := statements[len(statements)-1].(*Query); !ok {
			t.Errorf("%s does not end with a query", sample.Name)
		}
	}
}

func TestNexmarkParses(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testrig.Fixture(t, "sql/nexmark"), "*.sql"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no queries: %v", err)
	}
	placeholder, partitions := regexp.MustCompile(`\$\{\w+\}`), regexp.MustCompile(`PARTITIONED BY \(.*?\)`)
	for _, path := range paths {
		text := placeholder.ReplaceAllString(readFile(t, path), "filled")
		if partitions.MatchString(text) {
			wantRefusal(t, text, "PARTITIONED BY is not supported")
		}
		if len(mustParse(t, partitions.ReplaceAllString(text, ""))) == 0 {
			t.Errorf("%s has no statements", path)
		}
	}
}
