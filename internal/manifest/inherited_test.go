package manifest_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/testing/memkafka"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

type item struct {
	Name string `avro:"name"`
}

// itemKeys returns what makes codecs of one schema, under the IDs 1 to 3.
func itemKeys(t *testing.T) func(id int) codec.Codec[item] {
	server := srfake.New()
	t.Cleanup(server.Close)
	schemaOf := func(id int) string {
		return fmt.Sprintf(`{"type":"record","name":"item","doc":"%d","fields":[{"name":"name","type":"string"}]}`, id)
	}
	for id := 1; id <= 3; id++ {
		server.SeedSchema("items", id, id, sr.Schema{Schema: schemaOf(id)})
	}
	schemas, err := registry.Open(registry.Options{URL: server.URL()})
	if err != nil {
		t.Fatal(err)
	}
	return func(id int) codec.Codec[item] {
		keys, err := registry.Avro[item](schemas, "items", schemaOf(id))
		if err != nil {
			t.Fatal(err)
		}
		return keys
	}
}

// A counter counts items. Each field is the schema ID of some keys; the store's is 0 for JSON,
// and any other's if there is no such topic.
type counter struct{ input, repartition, store, output int }

func (c counter) define(keys func(int) codec.Codec[item]) func(*processor.Topology) {
	return func(t *processor.Topology) {
		in, stored := processor.NewTopic("input", keys(c.input), codec.String).Read(t), codec.JSON[item]()
		if c.repartition > 0 {
			in = in.Repartition("moved", keys(c.repartition), codec.String)
		}
		if c.store > 0 {
			stored = keys(c.store)
		}
		counts := processor.Count(in, kstore.Define("counts", stored, codec.Int64))
		if c.output > 0 {
			counts.To(processor.NewTopic("output", keys(c.output), codec.Int64))
		}
	}
}

func encodeItem(t *testing.T, keys plan.Codec, n int) []byte {
	encoded, err := keys.Parse(fmt.Sprintf(`{"Name":"item %d"}`, n))
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

// leaveAsReleased fills the logs as the first release did. It had trimmed its repartitions.
func leaveAsReleased(t *testing.T, cluster *memkafka.Cluster, g *plan.Graph) {
	input, store := g.Topic(plan.External, "input"), g.Store("counts")
	placing := store.Stage.Inputs[0]
	write := func(to *plan.Topic, keys, by plan.Codec, n int) {
		cluster.Append(to, partition.Of(config.Murmur2, encodeItem(t, by, n), to.Partitions), record.Raw{Key: encodeItem(t, keys, n), Value: []byte{1, 1}})
	}
	for n := range 20 {
		write(store.Changelog, store.Keys, placing.Keys, n)
		for _, topic := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Name == "input" || t.Name == "output" }) {
			write(topic, topic.Keys, topic.Keys, n)
		}
	}
	for p := range input.Partitions {
		read := task.Position{Topic: input, Position: wire.Position{Offset: cluster.End(input, p)}}
		if err := cluster.Commit(&task.Epoch{Task: plan.TaskID{Partition: p}, Positions: []task.Position{read}}); err != nil {
			t.Fatal(err)
		}
	}
	inputs := fmt.Sprintf(`%q:{"stage":"input"}`, input.Kafka)
	if placing != input {
		inputs += fmt.Sprintf(`,%q:{"stage":"moved","repartition":true}`, placing.Kafka)
	}
	var err error
	cluster.Manifest, err = manifest.Decode(fmt.Appendf(nil, `{"version":1,"inputs":{%s},"stores":{"counts":{"inputs":[%q]}}}`, inputs, placing.Kafka))
	if err != nil {
		t.Fatal(err)
	}
}

func TestKeysThatNoStoreShowsKeepTheFirstReleasesID(t *testing.T) {
	keys := itemKeys(t)
	for name, c := range map[string]struct {
		was, is counter
		refusal string
	}{
		"an input and an output":        {was: counter{input: 1, output: 1}, is: counter{input: 2, output: 2}},
		"a producer with its own ID":    {was: counter{input: 3, store: 1, output: 1}, is: counter{input: 2, store: 2, output: 2}},
		"a repartition and an output":   {was: counter{input: 3, repartition: 1, output: 1}, is: counter{input: 3, repartition: 2, output: 2}},
		"a repartition that is as ever": {was: counter{input: 3, repartition: 1}, is: counter{input: 3, repartition: 1}},
		"a repartition alone":           {was: counter{input: 3, repartition: 1}, is: counter{input: 3, repartition: 2}, refusal: "start this version once with"},
	} {
		t.Run(name, func(t *testing.T) {
			cluster, settings := memkafka.New(time.Now), config.Default("app")
			settings.Partitions = 4
			admit := func(version counter) (*plan.Graph, error) {
				g, err := plan.Build(version.define(keys))
				if err != nil {
					t.Fatal(err)
				}
				return g, cluster.Admit(g, &settings, nil)
			}
			was, err := admit(c.was)
			if err != nil {
				t.Fatal(err)
			}
			leaveAsReleased(t, cluster, was)
			for range 2 { // the second goes by what the first has recorded
				is, err := admit(c.is)
				if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("the error is %v, want %q", err, c.refusal)
				}
				for _, old := range was.TopicsWhere(func(t *plan.Topic) bool { return err == nil && (t.Home != nil || t.Name == "output") }) {
					got, want := encodeItem(t, is.Topic(old.Role, old.Name).Keys, 0), encodeItem(t, old.Keys, 0)
					if !bytes.Equal(got, want) {
						t.Errorf("%s has the key %q, want %q", old.Name, got, want)
					}
				}
			}
		})
	}
}
