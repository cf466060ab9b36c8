package connector

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/sql/internal/syntax"
	"github.com/weirstream/weir/sql/internal/types"
)

func TestWhatCannotBeHonouredIsRefusedByName(t *testing.T) {
	for _, c := range []struct {
		options string
		key     []int
		want    string
	}{
		{"topic=in format=json", nil, "needs the option 'connector'"},
		{"path=x connector=filesystem", nil, `'connector' cannot be "filesystem"`},
		{"connector=kafak", nil, `did you mean "kafka"?`},
		{"connector=kafka topik=in format=json", nil, `did you mean "topic"?`},
		{"connector=kafka format=json", nil, "needs the option 'topic'"},
		{"connector=kafka topic=in", nil, "needs the option 'value.format'"},
		{"connector=kafka topic=a;b format=json", nil, "UNION ALL"},
		{"connector=kafka topic-pattern=a.* format=json", nil, "UNION ALL"},
		{"connector=kafka topic=a/b format=json", nil, "ASCII letters"},
		{"connector=blackhole topic=in", nil, "a blackhole has no option 'topic'"},
		{asEvents + " topic=again", nil, "given twice"},
		{asEvents + " value.format=json", nil, "keep one"},
		{asEvents + " value.json.fail-on-missing-field=true", nil, "write 'json.fail-on-missing-field'"},
		{asEvents + " csv.field-delimiter=;", nil, "for no format of this table"},
		{asEvents + " bootstrap.servers=k:1", nil, `did you mean "properties.bootstrap.servers"?`},
		{asEvents + " properties.bootstrap.server=k:1", nil, `did you mean "bootstrap.servers"?`},
		{asEvents + " properties.linger.ms=5", nil, "'properties.linger.ms' is not supported"},
		{asEvents + " properties.sasl.jaas.config=x", nil, "--sasl-password-file"},
		{asEvents + " properties.ssl.truststore.location=a.jks", nil, "a PEM file"},
		{asEvents + " properties.isolation.level=read_uncommitted", nil, "'read_committed'"},
		{asEvents + " scan.startup.mode=earliest", nil, "'earliest-offset'"},
		{asEvents + " scan.startup.mode=timestamp", nil, "needs 'scan.startup.timestamp-millis'"},
		{asEvents + " scan.startup.timestamp-millis=5", nil, "needs 'scan.startup.mode' = 'timestamp'"},
		{asEvents + " scan.watermark.idle-timeout=99999999999d", nil, "give a time"},
		{asEvents + " sink.parallelism=2", nil, "--threads"},
		{asEvents + " sink.buffer-flush.max-rows=2", nil, "is for the connector upsert-kafka"},
		{asEvents + " key.format=json", nil, "needs 'key.fields'"},
		{asEvents + " key.format=json key.fields=nmae", nil, `did you mean "name"?`},
		{asEvents + " key.format=json key.fields=id,name", nil, "semicolons"},
		{asEvents + " key.format=json key.fields=id key.fields-prefix=i", nil, "'EXCEPT_KEY'"},
		{asEvents + " key.format=json key.fields=id key.fields-prefix=k_ value.fields-include=EXCEPT_KEY", nil, "must begin with"},
		{asEvents, byID, "upsert-kafka"},
		{asUpserts, nil, "needs a primary key"},
		{asUpserts + " sink.buffer-flush.max-rows=2", byID, "needs 'sink.buffer-flush.interval'"},
		{"connector=upsert-kafka topic=in value.format=json", byID, "needs the option 'key.format'"},
		{"connector=upsert-kafka topic=in key.format=json value.format=debezium-json", byID, "'connector' = 'kafka'"},
	} {
		_, err := Open(define("t", c.options, c.key, id, name))
		wantError(t, err, c.want)
		if !errors.As(err, new(*syntax.Error)) {
			t.Errorf("the error for %s has no position", c.options)
		}
	}
}

func TestMetadataIsChecked(t *testing.T) {
	for want, c := range map[string]Column{
		`did you mean "offset"?`:             metadata("ofset", types.BigIntType),
		"'leader-epoch' is not supported":    metadata("leader-epoch", types.IntType),
		"no metadata 'value.source.table'":   metadata("value.source.table", types.StringType),
		"the metadata 'headers' is MAP<STRI": metadata("headers", types.IntType),
	} {
		_, err := Open(define("t", asEvents, nil, id, c))
		wantError(t, err, want)
	}
}

func TestSomeTablesGoOnlyOneWay(t *testing.T) {
	wantError(t, open(t, "t", "connector=blackhole", nil, id).CanRead(), "only be written")
	wantError(t, open(t, "t", asChanges+" scan.startup.mode=latest-offset", byID, id).CanRead(), "'earliest-offset'")
	wantError(t, open(t, "t", asEvents, nil, id, metadata("offset", types.BigIntType)).CanWrite(), "VIRTUAL")
	wantError(t, open(t, "t", asChanges+" sink.partitioner=round-robin", nil, id).CanWrite(), "lose their order")
	wantError(t, open(t, "t", asChanges+" key.format=json key.fields=name", byID, id, name).CanWrite(), "not in the primary key")
}

func TestDurationsAreFlinks(t *testing.T) {
	for text, want := range map[string]time.Duration{"250": 250 * time.Millisecond, "1 min": time.Minute, "5S": 5 * time.Second, "2 days": 48 * time.Hour, "PT1M30S": 90 * time.Second} {
		if got, err := ParseDuration(text); got != want || err != nil {
			t.Errorf("%q is %v (%v), want %v", text, got, err, want)
		}
	}
}

// build copies each even table to the next.
func build(tables ...*Table) (*plan.Graph, error) {
	return plan.Build(func(topology *processor.Topology) {
		for pair := range slices.Chunk(tables, 2) {
			pair[1].Write(rowsOf(topology, pair[0], whole(pair[0])))
		}
	})
}

func configure(t *testing.T, s *config.Settings, tables ...*Table) error {
	t.Helper()
	g, err := build(tables...)
	if err != nil {
		t.Fatal(err)
	}
	if err := Configure(Used(g), s); err != nil {
		return err
	}
	return g.Bind(s)
}

func TestTablesFillInTheSettings(t *testing.T) {
	from := open(t, "late", asEvents+" properties.bootstrap.servers=SSL://a:1,b:1 properties.group.id=other scan.startup.mode=timestamp scan.startup.timestamp-millis=5000 "+
		"scan.bounded.mode=latest-offset properties.security.protocol=SASL_SSL properties.sasl.mechanism=SCRAM-SHA-512 sink.partitioner=round-robin", nil, id)
	to := open(t, "the sink", "connector=kafka topic=out format=json properties.bootstrap.servers=b:1,c:1 scan.startup.mode=latest-offset "+
		"sink.delivery-guarantee=at-least-once properties.transaction.timeout.ms=60000", nil, id)

	got, want := config.Default("app"), config.Default("app")
	want.Brokers, want.Topics = []string{"a:1", "b:1", "c:1"}, map[string]string{"late-table": "in", to.ownName: "out"}
	want.Start.Time, want.Until, want.TransactionTimeout = time.Unix(5, 0).UTC(), config.UntilDrained, time.Minute
	want.TLS.Enabled, want.SASL.Mechanism = true, config.ScramSHA512
	if err := configure(t, &got, from, to); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}

	got = config.Default("app")
	got.Brokers, got.Start.Latest, got.Topics = []string{"flag:1"}, true, map[string]string{"late": "x", "the sink": "y"}
	want.Brokers, want.Start, want.Topics = got.Brokers, got.Start, map[string]string{"late-table": "x", to.ownName: "y"}
	if err := configure(t, &got, from, to); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("with flags, got %+v (%v), want %+v", got, err, want)
	}
}

func TestTablesThatDisagreeAreRefused(t *testing.T) {
	hole := open(t, "hole", "connector=blackhole", nil, id)
	for _, c := range [][3]string{
		{"properties.bootstrap.servers=a:1", "properties.bootstrap.servers=b:1", "one cluster"},
		{"scan.startup.mode=latest-offset", "", "an app has one start"},
		{"scan.startup.mode=earliest-offset", "properties.auto.offset.reset=latest", "an app has one start"},
		{"", "scan.bounded.mode=latest-offset", "stops as a whole"},
		{"properties.security.protocol=PLAINTEXT", "properties.security.protocol=SSL", "--tls"},
		{"properties.security.protocol=SASL_SSL", "", "needs a mechanism"},
		{"scan.startup.mode=group-offsets properties.group.id=flink", "", "--app-id flink"},
	} {
		s := config.Default("app")
		a, b := open(t, "a", asEvents+" "+c[0], nil, id), open(t, "b", "connector=kafka topic=other format=json "+c[1], nil, id)
		wantError(t, configure(t, &s, a, hole, b, hole), c[2])
	}
}

func TestTablesShareATopic(t *testing.T) {
	const middle = "connector=kafka topic=middle format=json"
	from, written, read := open(t, "from", asEvents, nil, id), open(t, "written", middle, nil, id), open(t, "read", middle, nil, id)
	hole := open(t, "hole", "connector=blackhole", nil, id)
	g, err := build(from, written, read, hole)
	if err != nil {
		t.Fatal(err)
	}
	if topic := read.Topic(g); topic != written.Topic(g) || !topic.IsReadBack() {
		t.Error("the sink and the source do not share their topic")
	}
	s := config.Default("app")
	s.Topics = map[string]string{"read": "x"}
	wantError(t, configure(t, &s, from, written, read, hole), "give both the same")
	s.Topics["written"] = "x"
	if err := configure(t, &s, from, written, read, hole); err != nil || s.Topic("written") != "x" {
		t.Errorf("the topics are %v (%v)", s.Topics, err)
	}
	_, err = build(written, hole, read, hole)
	wantError(t, err, `make "read" a view`)
}

func TestNoTwoTablesHaveOneName(t *testing.T) {
	var seen []string
	for _, table := range []string{"orders", "output", "output-table", "a b", "a_b", "a/b", "..", "订单", strings.Repeat("x", 300)} {
		got := nameInTopology(table)
		if checkTopic(got) != nil || slices.Contains(seen, got) || slices.Contains(reserved, got) {
			t.Errorf("the table %q has the name %q", table, got)
		}
		seen = append(seen, got)
	}
	equal(t, seen[:2], "orders", "output-table")
}

func TestAPropertyThatAsksForLessThanWeirDoesIsMet(t *testing.T) {
	for _, option := range []string{"acks=1", "acks=0", "enable.idempotence=false", "enable.auto.commit=true"} {
		open(t, "t", asEvents+" properties."+option, nil, id)
	}
}

func TestAnErrorSuggestsNothingThatWouldMislead(t *testing.T) {
	_, err := Open(define("t", asEvents+" properties.client.id=x", nil, id))
	wantError(t, err, "'properties.client.id' is not supported")
	_, err = Open(define("t", asChanges, nil, id, metadata("source.table", types.StringType)))
	wantError(t, err, `did you mean "value.source.table"?`)
	_, err = Open(define("t", asEvents, nil, id, metadata("timestamp", types.BigIntType)))
	wantError(t, err, `declare "timestamp" as TIMESTAMP_LTZ(3), and compute`)
}
