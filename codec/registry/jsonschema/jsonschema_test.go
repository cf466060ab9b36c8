package jsonschema_test

import (
	"encoding/json"
	"fmt"
	"log"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/codec/registry/jsonschema"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func ExampleCodec() {
	server := srfake.New()
	defer server.Close()
	r, err := registry.Open(registry.Options{URL: server.URL()})
	if err != nil {
		log.Fatal(err)
	}

	type Order struct {
		Count int `json:"count"`
	}
	orders, err := jsonschema.Codec[Order](r, "orders-value", `{"properties":{"count":{"type":"integer","minimum":1}}}`)
	if err != nil {
		log.Fatal(err)
	}
	encoded, err := orders.Append(nil, Order{Count: 2})
	fmt.Printf("%q %v\n", encoded, err)
	_, err = orders.Append(nil, Order{})
	fmt.Println(err)
	// Output:
	// "\x00\x00\x00\x00\x01{\"count\":2}" <nil>
	// the value does not satisfy the JSON Schema: at '/count': minimum: got 0, want 1
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T) (*srfake.Registry, *registry.Registry) {
	server := srfake.New()
	t.Cleanup(server.Close)
	return server, must(registry.Open(registry.Options{URL: server.URL()}))
}

// read returns what a codec makes of a value under a writer's schema, or its error.
func read[T any](server *srfake.Registry, c codec.Codec[T], writer, value string) string {
	id, _, err := server.RegisterSchema("writers", sr.Schema{Schema: writer, Type: sr.TypeJSON})
	if err != nil {
		panic(err)
	}
	v, err := c.Decode(append([]byte{0, 0, 0, 0, byte(id)}, value...))
	if err != nil {
		return err.Error()
	}
	return fmt.Sprint(v)
}

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

func TestAValueIsExactOrNamesItsField(t *testing.T) {
	const own = `{"properties":{"item":{"type":"string"},"count":{"type":["integer","null"],"default":1}},"required":["item"],"additionalProperties":false}`
	server, r := start(t)
	c := must(jsonschema.Codec[order](r, "orders-value", own))
	for _, test := range [][3]string{
		{`{"properties":{"item":{}}}`, `{"item":"tea"}`, "{tea 1}"},
		{own, `{"item":"tea"}`, "{tea 0}"},
		{`{"properties":{"note":{"pattern":"(?=a)"}}}`, `{"item":"tea","count":2,"note":"a"}`, "{tea 2}"},
		{`{}`, `{"product":"tea"}`, "missing property 'item'"},
		{own, `{"item":"tea","count":null}`, "'/count' is null"},
		{own, `{"item":"tea","count":1.5}`, "count"},
		{`{}`, `{"item":"tea","ITEM":"rum"}`, "both ITEM and item"},
		{`{}`, `{"item":"tea","note":1e999999999}`, "'/note' is a number of more"},
		{`{"type":7}`, `{"item":"tea"}`, "cannot be used"},
	} {
		if got := read(server, c, test[0], test[1]); !strings.Contains(got, test[2]) {
			t.Errorf("%q: got %s", test, got)
		}
	}
}

func TestWithNoSchemaOfItsOwnTheTypeSaysWhatIsNeeded(t *testing.T) {
	type sale struct {
		order
		Lines []order   `json:"lines"`
		Pair  [2]int    `json:"pair,omitzero"`
		Rate  float64   `json:"rate,omitempty"`
		At    time.Time `json:"at,omitzero"`
	}
	const writer = `{"properties":{"item":{},"count":{},"lines":{"items":{"$ref":"#"}}},"required":["item"]}`
	server, r := start(t)
	for _, test := range [][3]string{
		{writer, `{"item":"tea","lines":[{"item":"rum"}]}`, "{{tea 0} [{rum 0}]"},
		{writer, `{"count":1}`, "missing property 'item'"},
		{`{"properties":{"product":{}}}`, `{"product":"tea","count":1}`, "'/item' is missing"},
		{`{}`, `{"item":"tea","count":1,"lines":[{"item":"rum"}]}`, "'/lines/0/count' is missing"},
		{writer, `{"item":"tea","pair":[1,2,3]}`, "'/pair' has 3 items"},
		{writer, `{"item":"tea","rate":9007199254740993}`, "'/rate' is 9007199254740993"},
		{writer, `{"item":"tea","at":null}`, "'/at' is null"},
	} {
		if got := read(server, jsonschema.Reader[sale](r), test[0], test[1]); !strings.Contains(got, test[2]) {
			t.Errorf("%q: got %s", test, got)
		}
	}
}

func TestARefReachesOnlyTheReferences(t *testing.T) {
	server, r := start(t)
	count := registry.Reference{Name: "count.json", Schema: `{"minimum":1}`}
	c := must(jsonschema.Codec[order](r, registry.RecordName, `{"$id":"https://shop.invalid/order.json","title":"Order","properties":{"item":{},"count":{"$ref":"count.json"}}}`, count))
	if got := must(jsonschema.Reader[order](r).Decode(must(c.Append(nil, order{"tea", 2})))); got != (order{"tea", 2}) || !server.SubjectExists("Order") {
		t.Errorf("read %v", got)
	}
	if _, err := c.Append(nil, order{}); !strings.Contains(fmt.Sprint(err), "'/count'") {
		t.Errorf("got %v", err)
	}
	for _, url := range []string{"file://" + testrig.File(t, "{}"), server.URL() + "/schemas/ids/1"} {
		if got := read(server, c, fmt.Sprintf(`{"$ref":%q}`, url), "{}"); !strings.Contains(got, "nothing else is fetched") {
			t.Errorf("%s: got %s", url, got)
		}
	}
	if _, err := jsonschema.Codec[order](r, registry.RecordName, "{}"); !strings.Contains(fmt.Sprint(err), "title") {
		t.Errorf("got %v", err)
	}
}

func TestAWriterMayAddToAClosedSchemaOfALaterDraft(t *testing.T) {
	const own = `{"$schema":"https://json-schema.org/draft/2020-12/schema","properties":{"item":{},"count":{},"secret":false},"unevaluatedProperties":false}`
	server, r := start(t)
	c := must(jsonschema.Codec[order](r, "orders-value", own))
	for value, want := range map[string]string{`{"item":"tea","count":2,"note":1}`: "{tea 2}", `{"secret":1}`: "'/secret'"} {
		if got := read(server, c, `{}`, value); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", value, got)
		}
	}
}

func TestATypeThatReadsItselfMustKeepANull(t *testing.T) {
	type day struct{ time.Time }
	type sale struct {
		Total big.Int         `json:"total,omitzero"`
		Day   day             `json:"day,omitzero"`
		Note  optional        `json:"note,omitzero"`
		Raw   json.RawMessage `json:"raw"`
	}
	server, r := start(t)
	for name, refused := range map[string]bool{"total": true, "day": true, "note": false, "raw": false} {
		got := read(server, jsonschema.Reader[sale](r), `{}`, fmt.Sprintf(`{%q:null}`, name))
		if strings.Contains(got, "'/"+name+"' is null") != refused {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

type optional struct{ text *string }

func (o optional) MarshalJSON() ([]byte, error)    { return json.Marshal(o.text) }
func (o *optional) UnmarshalJSON(src []byte) error { return json.Unmarshal(src, &o.text) }
