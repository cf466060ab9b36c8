package erase_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestAKeyIsErasedUnderTheSchemaIDThatItKeeps(t *testing.T) {
	t.Parallel()
	server := srfake.New()
	t.Cleanup(server.Close)
	schema := `"string"`
	a := livetest.New(t, testrig.Brokers(t), func(topology *processor.Topology) {
		schemas, err := registry.Open(registry.Options{URL: server.URL()})
		if err != nil {
			t.Fatal(err)
		}
		keys, err := registry.Avro[string](schemas, "names", schema)
		if err != nil {
			t.Fatal(err)
		}
		processor.Count(input.Read(topology), kstore.Define("counts", keys, codec.Int64)).To(processor.NewTopic("output", codec.String, codec.JSON[int64]()))
	})
	count := func() string {
		a.Send("input", 0, &kgo.Record{Key: []byte("ann"), Value: []byte("tea")})
		a.Check(a.Run(config.UntilEnd))
		counts := a.Read("output")
		return string(counts[len(counts)-1].Value)
	}
	count()
	schema = `{"type":"string","avro.java.string":"String"}`
	if got := count(); got != "2" {
		t.Fatalf("under a new ID, the count is %s", got)
	}
	planned, err := erase.Prepare(a.Context(), a.Client(), a.Graph(), "ann", time.Hour)
	a.Check(err)
	a.Check(planned.Execute(a.Context()))
	if got := count(); got != "1" {
		t.Errorf("after the erasure, the count is %s", got)
	}
}
