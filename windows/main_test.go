package windows_test

import (
	"flag"
	"os"
	"testing"
)

// TestMain gives the property tests a seed, which -rapid.seed overrides.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}
