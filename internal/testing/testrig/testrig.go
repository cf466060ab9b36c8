// Package testrig runs what Weir's tests talk to: Apache Kafka, an in-memory
// broker, Redis, child processes and a proxy that injects faults.
//
// Everything listens on loopback and stops when its test ends. On Linux,
// children also die with a test binary that is killed or times out. The package
// knows nothing of the engine, so it can serve as an independent witness.
//
// Functions that take a [testing.TB] fail that test on error, and so belong on
// the test's own goroutine.
package testrig

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
)

// BrokersEnv names the variable that holds the comma-separated addresses of the
// Apache Kafka cluster that tests share.
const BrokersEnv = "WEIR_TEST_BROKERS"

const (
	fixturesEnv = "WEIR_FIXTURES"

	// patience bounds every wait. It is generous because it exists to end a
	// hung test, not to measure speed.
	patience     = 2 * time.Minute
	pollInterval = 25 * time.Millisecond
)

// Brokers returns the shared Apache Kafka cluster if there is one, and otherwise
// starts an in-memory cluster for this test. Call it once in a test.
func Brokers(t testing.TB) []string {
	t.Helper()
	if OnKafka() {
		return Kafka(t)
	}
	return Fake(t).ListenAddrs()
}

// OnKafka reports whether [Brokers] returns Apache Kafka.
func OnKafka() bool { return os.Getenv(BrokersEnv) != "" }

// Kafka returns the shared Apache Kafka cluster, and fails the test if there is
// none. Tests that call it belong behind the integration build tag.
func Kafka(t testing.TB) []string {
	t.Helper()
	if !OnKafka() {
		t.Fatalf("this test needs Apache Kafka: run `make test-integration`, or `make kafka-up` and set %s=127.0.0.1:9092", BrokersEnv)
	}
	return strings.Split(os.Getenv(BrokersEnv), ",")
}

// Fake starts an in-memory cluster, of one broker unless opts say otherwise.
func Fake(t testing.TB, opts ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	// Under kfake's own ID, Weir would take a log's start to have moved by compaction.
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.ClusterID("testrig"), kfake.GroupMinSessionTimeout(time.Second)}
	cluster, err := kfake.NewCluster(append(defaults, opts...)...)
	check(t, "start the in-memory broker", err)
	t.Cleanup(cluster.Close)
	return cluster
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// AppID returns a new name, made from the test's, that is legal as an app ID, a
// group or a topic.
func AppID(t testing.TB) string {
	name := notAlphanumeric.ReplaceAllString(strings.ToLower(t.Name()), "-")
	return fmt.Sprintf("%.30s-%s", name, strings.ToLower(rand.Text()[:8]))
}

// Fixture returns the path of a file or folder under WEIR_FIXTURES. It skips the
// test if the variable is unset, and fails it if the file is missing.
func Fixture(t testing.TB, relpath string) string {
	t.Helper()
	root := os.Getenv(fixturesEnv)
	if root == "" {
		t.Skipf("needs the fixture %s: set %s to the folder that holds it", relpath, fixturesEnv)
	}
	path := filepath.Join(root, filepath.FromSlash(relpath))
	_, err := os.Stat(path)
	check(t, "find the fixture under "+fixturesEnv, err)
	return path
}

// Eventually calls condition until it returns nil, and fails the test with the
// last error if that takes longer than timeout.
func Eventually(t testing.TB, timeout time.Duration, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			t.Fatalf("still, after %v: %v", timeout, err)
		}
		time.Sleep(pollInterval)
	}
}

func check(t testing.TB, action string, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", action, err)
	}
}
