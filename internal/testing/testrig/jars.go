package testrig

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// kafkaVersionEnv names the variable that picks another release of Apache Kafka than pom.xml's.
const kafkaVersionEnv = "WEIR_TEST_KAFKA_VERSION"

//go:embed pom.xml
var defaultPom []byte

var (
	release         = regexp.MustCompile(`^[34]\.\d+\.\d+$`)
	kafkaDependency = regexp.MustCompile(`(kafka_2\.13</artifactId>\s*<version>)[^<]+`)
	log4jBridge     = regexp.MustCompile(`(?s)<!-- Kafka brings.*</dependency>`)
)

// Kafka 3 brings no Log4j 2.
const simpleLogger = "<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>"

func pomFor(version string) ([]byte, error) {
	if version == "" {
		return defaultPom, nil
	}
	if !release.MatchString(version) {
		return nil, fmt.Errorf("%s is %q: give a release of Kafka 3 or 4, such as 3.9.1", kafkaVersionEnv, version)
	}
	pom := kafkaDependency.ReplaceAll(defaultPom, []byte("${1}"+version))
	if version[0] == '3' {
		pom = log4jBridge.ReplaceAll(pom, []byte(simpleLogger))
	}
	return pom, nil
}

// kafkaClasspath returns the broker's class path.
func kafkaClasspath() (string, error) {
	pom, err := pomFor(os.Getenv(kafkaVersionEnv))
	if err != nil {
		return "", err
	}
	return classpathOf("kafka", pom)
}

// classpathOf returns the class path of a pom.xml's dependencies. Maven runs only the
// first time that a given one is used on a machine.
func classpathOf(name string, pom []byte) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "weir", fmt.Sprintf("%s-%.6x", name, sha256.Sum256(pom)))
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
			return fmt.Errorf("fetch the jars of %s, which needs Java 17 and Maven: %w", name, err)
		}
		return os.Rename(partial, lib)
	})
}
