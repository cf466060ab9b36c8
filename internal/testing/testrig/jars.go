package testrig

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed pom.xml
var pom []byte

// kafkaClasspath returns the broker's class path. Maven runs only the first
// time that a given pom.xml is used on a machine.
func kafkaClasspath() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "weir", fmt.Sprintf("kafka-%.6x", sha256.Sum256(pom)))
	lib := filepath.Join(dir, "lib")
	return filepath.Join(lib, "*"), locked(dir, func() error {
		if _, err := os.Stat(lib); err == nil {
			return nil
		}
		// lib appears by a rename, so an interrupted download never passes for a whole one.
		partial := filepath.Join(dir, "partial")
		if err := os.RemoveAll(partial); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), pom, 0o644); err != nil {
			return err
		}
		cmd := exec.Command("mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DoutputDirectory="+partial)
		cmd.Dir = dir
		if err := run(cmd); err != nil {
			return fmt.Errorf("fetch Apache Kafka, which needs Java 17 and Maven: %w", err)
		}
		return os.Rename(partial, lib)
	})
}
