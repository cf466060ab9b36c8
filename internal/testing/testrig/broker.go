package testrig

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// broker is one KRaft node, both broker and controller.
type broker struct {
	id  int
	dir string
	jvm []string // the arguments before the main class

	client     string // where the CLIENT listener binds
	advertised string // client, or the proxy in front of it
	internal   string // always plaintext and never proxied
	controller string

	child *child // nil until first started
}

func (b *broker) configPath() string { return filepath.Join(b.dir, "server.properties") }
func (b *broker) logPath() string    { return filepath.Join(b.dir, "server.log") }
func (b *broker) running() bool      { return b.child != nil && b.child.running() }

func (b *broker) java(args ...string) *exec.Cmd {
	return exec.Command("java", slices.Concat(b.jvm, args)...)
}

func jvmArgs(opts ClusterOptions, classpath, scratch string) []string {
	args := []string{
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Djava.io.tmpdir=" + scratch, // compression libraries unpack themselves there
		"-Dorg.apache.logging.log4j.level=WARN", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", classpath,
	}
	if !opts.FullJIT {
		args = append(args, "-XX:TieredStopAtLevel=1")
	}
	return args
}

func (b *broker) properties(opts ClusterOptions, all []*broker) map[string]string {
	var voters []string
	for _, peer := range all {
		voters = append(voters, fmt.Sprintf("%d@%s", peer.id, peer.controller))
	}
	replicas := strconv.Itoa(min(len(all), 3))
	minISR := strconv.Itoa(min(len(all), 3)/2 + 1)
	properties := map[string]string{
		"process.roles":            "broker,controller",
		"node.id":                  strconv.Itoa(b.id),
		"controller.quorum.voters": strings.Join(voters, ","),
		"log.dirs":                 filepath.Join(b.dir, "data"),

		"listeners":                      fmt.Sprintf("CLIENT://%s,INTERNAL://%s,CONTROLLER://%s", b.client, b.internal, b.controller),
		"advertised.listeners":           fmt.Sprintf("CLIENT://%s,INTERNAL://%s", b.advertised, b.internal),
		"listener.security.protocol.map": "INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT,CLIENT:" + cmp.Or(opts.Protocol, "PLAINTEXT"),
		"inter.broker.listener.name":     "INTERNAL",
		"controller.listener.names":      "CONTROLLER",

		"default.replication.factor":                       replicas,
		"min.insync.replicas":                              minISR,
		"offsets.topic.replication.factor":                 replicas,
		"offsets.topic.num.partitions":                     replicas,
		"transaction.state.log.replication.factor":         replicas,
		"transaction.state.log.num.partitions":             replicas,
		"transaction.state.log.min.isr":                    minISR,
		"share.coordinator.state.topic.replication.factor": replicas,
		"share.coordinator.state.topic.min.isr":            minISR,

		"auto.create.topics.enable":                                   "false",
		"group.initial.rebalance.delay.ms":                            "0",
		"group.min.session.timeout.ms":                                "1000",
		"transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
		"log.cleaner.dedupe.buffer.size":                              "16777216", // the default takes a quarter of the heap
		"broker.heartbeat.interval.ms":                                "500",
	}
	if len(all) > 1 {
		properties["broker.session.timeout.ms"] = "4000" // how long a killed broker stays leader
	}
	if opts.QuickCleanup {
		properties["log.cleaner.backoff.ms"] = "1000"
		properties["log.retention.check.interval.ms"] = "1000"
		properties["log.initial.task.delay.ms"] = "1000"
		properties["log.segment.delete.delay.ms"] = "1000"
	}
	maps.Copy(properties, opts.Properties)
	return properties
}

// format writes the broker's settings and prepares its storage.
func (b *broker) format(clusterID string, properties map[string]string, extraArgs []string) error {
	if err := os.MkdirAll(b.dir, 0o755); err != nil {
		return err
	}
	if err := writeProperties(b.configPath(), properties); err != nil {
		return err
	}
	args := []string{"kafka.tools.StorageTool", "format", "--cluster-id", clusterID, "--config", b.configPath()}
	return run(b.java(append(args, extraArgs...)...))
}

func writeProperties(path string, properties map[string]string) error {
	var text []byte
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		text = fmt.Appendf(text, "%s=%s\n", key, propertyEscaper.Replace(properties[key]))
	}
	return os.WriteFile(path, text, 0o600)
}

// propertyEscaper lets a value span lines, as a PEM key does.
var propertyEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`)

func (b *broker) start() error {
	log, err := os.OpenFile(b.logPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := b.java("kafka.Kafka", b.configPath())
	cmd.Stdout, cmd.Stderr = log, log
	b.child, err = spawn(cmd)
	return err
}

func (b *broker) kill() {
	if b.child != nil {
		b.child.kill()
	}
}
