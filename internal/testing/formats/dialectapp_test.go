package formats

import (
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/windows"
)

type item struct {
	Name string `avro:"name"`
}

// itemRecords are Avro's names for the keys, in the order of their IDs. Each operator has one
// of its own, so that only its own stores can show the ID.
var itemRecords = []string{"direct", "rekeyed", "hopping", "session", "joined"}

func itemSchema(record, more string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"name","type":"string"}%s]}`, record, more)
}

func startRegistry(t *testing.T) *registry.Registry {
	server := srfake.New()
	t.Cleanup(server.Close)
	for i, record := range itemRecords {
		server.SeedSchema(record, 1, i+1, sr.Schema{Schema: itemSchema(record, "")})
	}
	schemas, err := registry.Open(registry.Options{URL: server.URL()})
	if err != nil {
		t.Fatal(err)
	}
	return schemas
}

// dialects has keys that more than one spelling could stand for. Its sample depends on it.
func dialects(schemas *registry.Registry, schemaOf func(record string) string) subject {
	keysOf := func(record string) codec.Codec[item] {
		keys, err := registry.Avro[item](schemas, record, schemaOf(record))
		if err != nil {
			panic(err)
		}
		return keys
	}
	store := func(name, record string) *kstore.Definition[item, int64] {
		return kstore.Define(name, keysOf(record), codec.Int64)
	}
	topology := func(t *processor.Topology) {
		in := processor.NewTopic("input", keysOf("direct"), codec.Int64).WithEventTime(func(_ item, at int64) int64 { return at }).Read(t)
		rekeyed := processor.KeyBy(in, func(key item, _ int64) item { return item{"re" + key.Name} })
		show("direct", processor.Count(in, store("direct", "direct")))
		show("rekeyed", processor.Count(rekeyed, store("rekeyed", "rekeyed")))
		counts, _ := windows.Count(rekeyed, store("hopping", "hopping"), windows.Hopping{Size: 9 * time.Second, Advance: 3 * time.Second})
		show("hopping", counts)
		counts, _ = windows.Count(rekeyed, store("session", "session"), windows.Session{Gap: time.Second})
		show("session", counts)
		sides := rekeyed.Repartition("sides", keysOf("joined"), codec.Int64).Branch(func(_ item, at int64) bool { return at%3 == 0 })
		pairs, _ := windows.Join(sides[0], sides[1], store("lefts", "joined"), store("rights", "joined"), windows.Within{Before: 3 * time.Second, After: 3 * time.Second},
			func(_ item, left, right int64) (int64, error) { return left%1e6*1e6 + right%1e6, nil })
		showEach("pair", pairs)
		show("waits", waitsInJSON(in))
	}
	return subject{cli.App{Name: "dialects", LastPerKey: true, Topology: topology, Generator: feed.Generator{New: generateItems}}, 12, 100 * time.Millisecond}
}

func generateItems(options feed.Options) func(time.Time) feed.Record {
	random := options.Rand()
	return func(at time.Time) feed.Record {
		name := "r&d " + strconv.FormatInt(random.Int64N(int64(options.Keys)), 10)
		value, _ := codec.Int64.Append(nil, at.UnixMilli())
		return feed.Record{Key: append([]byte{0, 0, 0, 0, 1, byte(2 * len(name))}, name...), Value: value}
	}
}

// waitsInJSON stores keys and values that encoding/json writes otherwise than the first release did.
func waitsInJSON(in processor.Stream[item, int64]) processor.Stream[item, int64] {
	type wait struct {
		Name  string
		Every time.Duration
		Since time.Time `json:",omitzero"`
	}
	waits := kstore.Define("waits", codec.JSON[wait](), codec.JSON[time.Duration]())
	return processor.Process(in, "waits", func(c *processor.Context, emit processor.Emit[item, int64]) (processor.Handler[item, int64], error) {
		store := waits.Open(c)
		return func(r processor.Record[item, int64]) error {
			key := wait{Name: r.Key.Name, Every: 1500 * time.Millisecond}
			total, _ := store.Get(key)
			store.Put(key, total+key.Every)
			r.Value = (total + key.Every).Milliseconds()
			emit(r)
			return nil
		}, nil
	}, waits)
}
