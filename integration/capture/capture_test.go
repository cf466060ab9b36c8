//go:build integration

// Package capture tests the formats on the records of a real Debezium.
package capture

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec/debezium"
	"github.com/weirstream/weir/internal/capture"
	"github.com/weirstream/weir/internal/testing/testrig"
)

const patience = 2 * time.Minute

//go:embed testdata/schema.sql
var schema string

var modes = map[string]map[string]string{
	"schemas":    {},
	"no_schemas": {"key.converter.schemas.enable": "false", "value.converter.schemas.enable": "false"},
	"strings": {
		"decimal.handling.mode": "string", "time.precision.mode": "isostring", "interval.handling.mode": "string", "hstore.handling.mode": "map",
	},
	"numbers": {"value.converter.decimal.format": "numeric", "time.precision.mode": "nanoseconds"},
}

// A source is a database, and the topics of one of its connectors.
type source struct {
	db      *pgx.Conn
	brokers []string
	prefix  string
}

func TestDebeziumsRecordsAreRead(t *testing.T) {
	brokers, id := testrig.Kafka(t), testrig.AppID(t)
	postgres, connect := testrig.StartPostgres(t, "timezone=UTC"), testrig.StartConnect(t, brokers)
	db, err := pgx.Connect(t.Context(), postgres.URL())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	execute(t, db, schema)

	sources := map[string]source{}
	for mode, settings := range modes {
		s := source{db, brokers, id + "-" + mode}
		for _, table := range []string{"every", "endless", "toasted", "emptied"} {
			testrig.CreateTopic(t, brokers, s.topic(table), 1)
		}
		config := map[string]string{
			"topic.prefix": s.prefix, "skipped.operations": "none", "event.converting.failure.handling.mode": "fail",
			"key.converter": "org.apache.kafka.connect.json.JsonConverter", "value.converter": "org.apache.kafka.connect.json.JsonConverter",
			"value.converter.replace.null.with.default": "false",
		}
		maps.Copy(config, settings)
		connect.Capture(mode, postgres, config)
		sources[mode] = s
	}
	for _, s := range sources { // no change is made until each snapshot has read that table
		for table, rows := range map[string]int{"every": 3, "endless": 2, "toasted": 1, "emptied": 1} {
			s.await(t, table, rows)
		}
	}
	execute(t, db, `UPDATE every SET id = id; UPDATE endless SET id = id; UPDATE toasted SET version = 2`)
	execute(t, db, `TRUNCATE emptied`)
	execute(t, db, `INSERT INTO emptied VALUES ('a', 2); TRUNCATE emptied; INSERT INTO emptied VALUES ('a', 3); UPDATE emptied SET shop = 'b'`)

	for mode, s := range sources {
		t.Run(mode, func(t *testing.T) {
			expectRows[every](t, s, "every", 6)
			expectRows[endless](t, s, "endless", 4)
			expectOmissions(t, s)
			expectTruncates(t, s)
		})
	}
}

func expectOmissions(t *testing.T, s source) {
	type toasted struct {
		Version       int
		Words         string
		Blob          []byte `debezium:"base64"`
		DocB          json.RawMessage
		Pairs         map[string]string
		Numbers       []int
		Names, Tokens []string
	}
	changes := read[int, toasted](t, s, "toasted", 2)
	snapshot, update := changes[0], changes[1]
	if len(snapshot.Omitted) != 0 || snapshot.Row.Words != strings.Repeat("x", 5000) {
		t.Errorf("the snapshot omits %d columns, and has the words %.20q", len(snapshot.Omitted), snapshot.Row.Words)
	}
	if !reflect.DeepEqual(update.Row, toasted{Version: 2}) || len(update.Omitted) != 7 {
		t.Errorf("the update omits %d columns of 7, and has %.30v", len(update.Omitted), update.Row)
	}
	for _, column := range update.Omitted {
		debezium.JSON[int64, toasted]().Copy(column.Field, &update.Row, &snapshot.Row)
	}
	snapshot.Row.Version = 2
	if !reflect.DeepEqual(update.Row, snapshot.Row) {
		t.Error("the update does not get its omitted columns back")
	}
}

func expectTruncates(t *testing.T, s source) {
	type key struct {
		Shop   string
		Number int
	}
	changes := read[key, key](t, s, "emptied", 8)
	var story []string
	for i, c := range changes {
		story = append(story, fmt.Sprint([]string{capture.Put: "put", capture.Delete: "delete", capture.Truncate: "truncate"}[c.Op], c.key))
		if len(c.Position.Log) == 0 || time.Since(time.UnixMicro(c.Position.Seen)).Abs() > time.Hour {
			t.Errorf("change %d has the position %v", i, c.Position)
		}
		for j, other := range changes {
			if c.Op == capture.Truncate && bytes.Compare(c.Position.Log, other.Position.Log) != cmp.Compare(i, j) {
				t.Errorf("the truncate %d is at %x, and change %d at %x", i, c.Position.Log, j, other.Position.Log)
			}
		}
	}
	want := []string{"put{a 1}", "truncate{ 0}", "put{a 2}", "truncate{ 0}", "put{a 3}", "delete{a 3}", "put{b 3}"}
	if !slices.Equal(story, want) {
		t.Errorf("the changes are %q, want %q", story, want)
	}
}

func execute(t *testing.T, db *pgx.Conn, statements string) {
	t.Helper()
	if _, err := db.Exec(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

func (s source) topic(table string) string { return s.prefix + ".public." + table }

func (s source) await(t *testing.T, table string, count int) (records []*kgo.Record) {
	t.Helper()
	testrig.Eventually(t, patience, func() error {
		records = testrig.ReadTopic(t, s.brokers, s.topic(table))
		if len(records) != count {
			return fmt.Errorf("%s has %d records, want %d", s.topic(table), len(records), count)
		}
		return nil
	})
	return records
}

type change[K, V any] struct {
	key K
	capture.Event[V]
}

// read waits for so many records, and decodes those that are no tombstones.
func read[K, V any](t *testing.T, s source, table string, count int) (changes []change[K, V]) {
	t.Helper()
	format := debezium.JSON[K, V]()
	for _, r := range s.await(t, table, count) {
		var (
			c              change[K, V]
			keyErr, rowErr error
		)
		if r.Key != nil {
			c.key, keyErr = format.Keys.Decode(r.Key)
		}
		if r.Value != nil {
			c.Event, rowErr = format.Events.Decode(r.Value)
			changes = append(changes, c)
		}
		if err := cmp.Or(keyErr, rowErr); err != nil {
			t.Fatalf("%s at offset %d: %v", table, r.Offset, err)
		}
	}
	return changes
}
