package nexmark

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
)

// A Query is one of Nexmark's files, and what the race must know about it.
type Query struct {
	Name string
	// Key lists the columns that identify a result, if results are updated.
	Key string
	// Windowed results wait for the watermark or, with WallClock, for up to ten seconds.
	Windowed, WallClock bool
	// edits make it run on both systems.
	edits []edit
}

type edit struct{ from, to string }

// Queries lacks q6, which Flink refuses, and q10 and q13, which use files.
var Queries = []Query{
	{Name: "q0"},
	{Name: "q1"},
	{Name: "q2"},
	{Name: "q3"},
	{Name: "q4", Key: "id"},
	{Name: "q5", Windowed: true},
	{Name: "q7", Windowed: true},
	{Name: "q8", Windowed: true},
	{Name: "q9", Key: "id"},
	{Name: "q11", Windowed: true},
	{Name: "q12", Windowed: true, WallClock: true},
	{Name: "q14", edits: []edit{
		{"CREATE FUNCTION", "-- CREATE FUNCTION"},
		{"count_char(extra, 'c')", "CHAR_LENGTH(extra) - CHAR_LENGTH(REPLACE(extra, 'c', ''))"},
	}},
	{Name: "q15", Key: "`day`"},
	{Name: "q16", Key: "channel, `day`"},
	{Name: "q17", Key: "auction, `day`"},
	{Name: "q18", Key: "bidder, auction"},
	{Name: "q19", Key: "auction, rank_number"},
	{Name: "q20"},
	{Name: "q21"},
	{Name: "q22"},
	{Name: "q23", edits: []edit{{"A.dateTime", "A.`dateTime`"}}},
}

// A Job says where a query runs. It reads the topic ID-input as the group ID, and writes ID-output.
type Job struct {
	ID, Brokers string
	// Flink needs options to do what Weir does by default.
	Flink bool
}

// These have Flink read only what is committed, write exactly once in large compressed
// batches, and write only the last of a key's updates in a commit.
const (
	flinkSource = `, 'properties.isolation.level' = 'read_committed'`
	flinkSink   = `, 'sink.delivery-guarantee' = 'exactly-once', 'sink.transactional-id-prefix' = '${ID}',
  'sink.transaction-naming-strategy' = 'POOLING', 'properties.transaction.timeout.ms' = '600000',
  'properties.compression.type' = 'lz4', 'properties.linger.ms' = '100', 'properties.batch.size' = '262144',
  'value.json.encode.decimal-as-plain-number' = 'true'`
	flinkUpserts = `, 'sink.buffer-flush.max-rows' = '50000', 'sink.buffer-flush.interval' = '2s'`
)

var endOfSinkColumns = regexp.MustCompile(`\s*\) WITH \(\s*'connector' = 'blackhole'`)

// Script returns the whole SQL of a job, from the folder of Nexmark's files.
func (q Query) Script(folder fs.FS, job Job) (string, error) {
	var script string
	for _, name := range []string{"ddl_kafka", "ddl_views", q.Name} {
		text, err := fs.ReadFile(folder, name+".sql")
		if err != nil {
			return "", err
		}
		script += string(text) + "\n"
	}
	if q.Key != "" {
		script = endOfSinkColumns.ReplaceAllString(script, ", PRIMARY KEY ("+q.Key+") NOT ENFORCED$0")
	}
	for _, e := range append(q.connections(job), q.edits...) {
		if strings.Count(script, e.from) != 1 {
			return "", fmt.Errorf("%s and the ddl files should have %q once: are they Nexmark's, as of its commit 6b3646c?", q.Name, e.from)
		}
		script = strings.Replace(script, e.from, e.to, 1)
	}
	return strings.NewReplacer("${BOOTSTRAP_SERVERS}", job.Brokers, "${NEXMARK_TABLE}", "kafka", "${ID}", job.ID).Replace(script), nil
}

// connections point the source at the job's input, and put its output in place of the blackhole.
func (q Query) connections(job Job) []edit {
	source := `'topic' = '${ID}-input'`
	sink := `'topic' = '${ID}-output', 'properties.bootstrap.servers' = '${BOOTSTRAP_SERVERS}', 'value.format' = 'json'`
	upserts := `'connector' = 'upsert-kafka', 'key.format' = 'json'`
	if job.Flink {
		source, sink, upserts = source+flinkSource, sink+flinkSink, upserts+flinkUpserts
	}
	connector := `'connector' = 'kafka'`
	if q.Key != "" {
		connector = upserts
	}
	return []edit{
		{`'topic' = 'nexmark'`, source},
		{`'properties.group.id' = 'nexmark'`, `'properties.group.id' = '${ID}'`},
		{`'connector' = 'blackhole'`, connector + ", " + sink},
	}
}
