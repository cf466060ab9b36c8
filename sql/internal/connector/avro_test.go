package connector

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/processor/processortest"
)

func present(t *testing.T, topic *plan.Topic, m message) string {
	t.Helper()
	key, keyErr := topic.Keys.Decode([]byte(m.Key))
	value, valueErr := topic.Values.Decode([]byte(m.Value))
	if keyErr != nil || valueErr != nil {
		t.Fatal(keyErr, valueErr)
	}
	return fmt.Sprintf("%s %s", key, value)
}

func TestAvroIsLoadedReadWrittenAndShownAsJSON(t *testing.T) {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	const a, b = `{"id":1,"name":"a"}`, `{"id":2,"name":"b"}`
	from := open(t, "from", fmt.Sprintf("connector=upsert-kafka topic=in key.format=avro-confluent key.avro-confluent.url=%s "+
		"value.format=avro-confluent value.avro-confluent.url=%[1]s", registry.URL()), byID, id, name)
	to := open(t, "to", "connector=kafka topic=out format=debezium-avro-confluent debezium-avro-confluent.url="+registry.URL(), byID, id, name)

	g := newRig(t, from, whole(from), to, processortest.Partitions(4))
	loaded, _ := load(t, from, "-", strings.Join([]string{a, b, `{"id":2,"__deleted":true}`}, "\n"))
	g.send(loaded[0])
	equal(t, []string{present(t, from.Topic(g.graph), loaded[0]), present(t, to.Topic(g.graph), g.written()[0])}, `{"id":1} `+a, `{"id":1} `+event("c", "null", a))
	g.send(loaded[1:]...)
	g.wantRows(a)
	if mended, err := from.Topic(g.graph).Values.Parse(a); string(mended) != loaded[0].Value {
		t.Errorf("a mended value is %q (%v), want %q", mended, err, loaded[0].Value)
	}

	g = newRig(t, to, whole(to), nil, processortest.Partitions(4))
	loaded, _ = load(t, to, "-", a+"\n"+event("u", a, b))
	g.send(loaded...)
	g.wantRows(b)
}
