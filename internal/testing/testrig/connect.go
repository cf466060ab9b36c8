package testrig

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

//go:embed connect.xml
var connectPom []byte

// Connect is a standalone Kafka Connect worker that has Debezium's connector for PostgreSQL.
type Connect struct {
	t   testing.TB
	url string
}

// StartConnect starts a worker for this test. Its converters write JSON, with schemas.
func StartConnect(t testing.TB, brokers []string) *Connect {
	t.Helper()
	classpath, err := classpathOf("connect", connectPom)
	check(t, "start Kafka Connect", err)
	c, dir := &Connect{t: t, url: "http://" + FreeAddr(t)}, t.TempDir()
	settings := filepath.Join(dir, "worker.properties")
	check(t, "configure Kafka Connect", writeProperties(settings, map[string]string{
		"bootstrap.servers":            strings.Join(brokers, ","),
		"listeners":                    c.url,
		"key.converter":                "org.apache.kafka.connect.json.JsonConverter",
		"value.converter":              "org.apache.kafka.connect.json.JsonConverter",
		"offset.storage.file.filename": filepath.Join(dir, "offsets"),
		"plugin.discovery":             "service_load", // a scan of every class takes many seconds
	}))
	worker := Start(t, "java", append(jvmArgs(ClusterOptions{}, classpath, dir), "org.apache.kafka.connect.cli.ConnectStandalone", settings)...)
	check(t, "start Kafka Connect", worker.child.await(func() error { return c.request(http.MethodGet, "/health", nil) }))
	return c
}

// Capture starts a connector on a database. The name is also that of its replication slot.
// It may return before the snapshot has begun.
func (c *Connect) Capture(name string, database *Postgres, config map[string]string) {
	c.t.Helper()
	config = maps.Clone(config)
	maps.Copy(config, map[string]string{
		"connector.class": "io.debezium.connector.postgresql.PostgresConnector", "plugin.name": "pgoutput", "slot.name": name,
		"database.hostname": database.Host(), "database.port": database.Port(), "database.user": "postgres", "database.dbname": "postgres",
	})
	body, err := json.Marshal(config)
	check(c.t, "configure the connector "+name, err)
	check(c.t, "start the connector "+name, c.request(http.MethodPut, "/connectors/"+name+"/config", body))
}

func (c *Connect) request(method, path string, body []byte) error {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s", response.Status, answer)
	}
	return err
}
