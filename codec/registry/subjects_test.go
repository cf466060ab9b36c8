package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/internal/task/retryable"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func errorOf[T any](_ T, err error) error { return err }

// fails wants an error that is the record's, and waits one that holds it.
func fails(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || errors.As(err, new(retryable.Error)) {
		t.Errorf("got %#v (%[1]v), want a plain error with %q", err, want)
	}
}

func waits(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.As(err, new(retryable.Error)) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a retryable error with %q", err, want)
	}
}

func wrote(t *testing.T, got []byte, want string) {
	t.Helper()
	if string(got) != want {
		t.Errorf("wrote %q, want %q", got, want)
	}
}

func TestAvroReferencesInADiamond(t *testing.T) {
	server, r := start(t)
	money := registry.Reference{Name: "shop.Money", Schema: `{"type":"record","name":"shop.Money","fields":[{"name":"cents","type":"long"}]}`}
	priced := func(name string) registry.Reference {
		return registry.Reference{
			Name: name, Subject: name + "/v", References: []registry.Reference{money},
			Schema: fmt.Sprintf(`{"type":"record","name":%q,"fields":[{"name":"price","type":"shop.Money"}]}`, name),
		}
	}
	type part struct {
		Price struct {
			Cents int64 `avro:"cents"`
		} `avro:"price"`
	}
	type sale struct {
		Item part `avro:"item"`
		Tax  part `avro:"tax"`
	}
	const schema = `{"type":"record","name":"shop.Sale","fields":[{"name":"item","type":"shop.Item"},{"name":"tax","type":"shop.Tax"}]}`
	var want sale
	want.Item.Price.Cents, want.Tax.Price.Cents = 3, 1
	encoded := must(must(registry.Avro[sale](r, "sales-"+registry.RecordName, schema, priced("shop.Item"), priced("shop.Tax"))).Append(nil, want))
	wrote(t, encoded, "\x00\x00\x00\x00\x04\x06\x02")
	if registered, _ := server.GetSchema("sales-shop.Sale", 1); fmt.Sprint(registered.References) != "[{shop.Item shop.Item/v 1} {shop.Tax shop.Tax/v 1}]" {
		t.Errorf("registered %+v", registered)
	}
	reader := registry.AvroReader[sale](r)
	if got := must(reader.Decode(encoded)); got != want {
		t.Errorf("read %+v", got)
	}
	fails(t, errorOf(reader.Append(nil, want)), "only reads")

	cycle := []registry.Reference{money}
	cycle[0].References = cycle
	fails(t, errorOf(registry.Avro[sale](r, "sales-value", schema, cycle...)), "cycle")
	fails(t, errorOf(registry.Avro[sale](r, "sales-value", schema, money, registry.Reference{Name: money.Name, Schema: orderV1})), "differ")
}

func TestRightsOnOneSubjectAreEnough(t *testing.T) {
	server, r := start(t)
	if _, _, err := server.RegisterSchema("others-value", sr.Schema{Schema: orderV1}); err != nil {
		t.Fatal(err)
	}
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		denied := !strings.HasPrefix(r.URL.Path, "/subjects/orders-value")
		if denied {
			http.Error(w, `{"error_code":40301,"message":"denied"}`, http.StatusForbidden)
		}
		return denied
	})
	wrote(t, must(must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{})), "\x00\x00\x00\x00\x01\x00")
	waits(t, errorOf(must(registry.Avro[order](r, "others-value", orderV1)).Append(nil, order{})), "rights on the subject")
}

func TestARefusalNamesItsFix(t *testing.T) {
	server, r := start(t)
	looking := must(registry.Avro[order](must(registry.Open(registry.Options{URL: server.URL(), ReadOnly: true})), "orders-value", orderV1))
	waits(t, errorOf(looking.Append(nil, order{})), "unset ReadOnly")
	must(must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{}))
	wrote(t, must(looking.Append(nil, order{})), "\x00\x00\x00\x00\x01\x00")

	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		registers := strings.HasSuffix(r.URL.Path, "/versions")
		if registers {
			http.Error(w, `{"error_code":409,"message":"incompatible"}`, http.StatusConflict)
		}
		return registers
	})
	waits(t, errorOf(must(registry.Avro[order](r, "orders-value", orderV2)).Append(nil, order{})), "compatibility level")
	must(must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{})) // it is looked up first
}

func TestABadSchemaIsItsRecordsError(t *testing.T) {
	server, r := start(t)
	server.SeedSchema("a", 1, 1, sr.Schema{Schema: "{}", Type: sr.TypeJSON})
	server.SeedSchema("b", 1, 2, sr.Schema{Schema: `{"type":"nothing"}`})
	server.SeedSchema("c", 1, 3, sr.Schema{Schema: "message {", Type: sr.TypeProtobuf})
	c := must(registry.Avro[order](r, "orders-value", orderV1))
	fails(t, errorOf(c.Decode([]byte("\x00\x00\x00\x00\x01{}"))), "format is JSON")
	fails(t, errorOf(c.Decode([]byte("\x00\x00\x00\x00\x02"))), "schema 2")
	fails(t, errorOf(c.Decode([]byte("\x06tea"))), "__value_schema_id")
	fails(t, errorOf(registry.ProtobufReader[*wrapperspb.Int64Value](r).Decode([]byte("\x00\x00\x00\x00\x03\x00"))), "not a Protobuf schema")
}

func TestAContextHasItsOwnIDs(t *testing.T) {
	server, r := start(t)
	server.SeedSchema("other", 1, 1, sr.Schema{Schema: `"long"`})
	c := must(registry.Avro[order](r, ":.shop:orders-value", orderV2))
	if got := must(c.Decode(must(c.Append(nil, order{"tea", 2})))); got != (order{"tea", 2}) {
		t.Errorf("read %+v", got)
	}
}

func TestCredentials(t *testing.T) {
	write := func(options registry.Options) error {
		return errorOf(must(registry.Avro[order](must(registry.Open(options)), "orders-value", orderV1)).Append(nil, order{}))
	}
	basic := srfake.New(srfake.WithAuth("Basic YW5uOnNlL2NyZXQ=")) // ann:se/cret
	defer basic.Close()
	as := func(login string) string { return strings.Replace(basic.URL(), "//", "//"+login+"@", 1) }
	if err := write(registry.Options{URL: as("ann:se%2Fcret")}); err != nil {
		t.Error(err)
	}
	for _, err := range []error{
		write(registry.Options{URL: as("ann:cret")}),
		errorOf(registry.Open(registry.Options{URL: as("ann:se/cret")})),
		errorOf(registry.Open(registry.Options{URL: as("ann:1/cret")})),
	} {
		if err == nil || strings.Contains(err.Error(), "cret") {
			t.Errorf("got %v", err)
		}
	}

	bearer, token := srfake.New(srfake.WithAuth("Bearer renewed")), testrig.File(t, "old")
	defer bearer.Close()
	c := must(registry.Avro[order](must(registry.Open(registry.Options{URL: bearer.URL(), TokenFile: token})), "orders-value", orderV1))
	waits(t, errorOf(c.Append(nil, order{})), "403")
	testrig.Overwrite(t, token, testrig.File(t, "renewed\n"), 1)
	must(c.Append(nil, order{}))
}

func TestSeveralEventsOnOneTopic(t *testing.T) {
	type refund struct {
		Item string `avro:"item"`
	}
	server, r := start(t)
	refundSchema := strings.Replace(orderV1, "Order", "Refund", 1)
	events := must(registry.OneOf(
		registry.As[any](must(registry.Avro[order](r, registry.RecordName, orderV2))),
		registry.As[any](must(registry.Avro[refund](r, registry.RecordName, refundSchema))),
		registry.As[any](registry.Protobuf[*wrapperspb.Int64Value](r, registry.RecordName, numbers)),
	))
	for _, want := range []any{order{"tea", 2}, refund{"tea"}, wrapperspb.Int64(7)} {
		if got := must(events.Decode(must(events.Append(nil, want)))); fmt.Sprintf("%T %[1]v", got) != fmt.Sprintf("%T %[1]v", want) {
			t.Errorf("%#v came back as %#v", want, got)
		}
	}
	server.SeedSchema("union", 1, 10, sr.Schema{Schema: "[" + orderV1 + "," + refundSchema + "]"})
	if got := must(events.Decode([]byte("\x00\x00\x00\x00\x0a\x02\x06tea"))); got != (refund{"tea"}) {
		t.Errorf("read %#v from a union", got)
	}
	server.SeedSchema("stranger", 1, 11, sr.Schema{Schema: strings.Replace(orderV1, "Order", "Visit", 1)})
	fails(t, errorOf(events.Decode([]byte("\x00\x00\x00\x00\x0b\x06tea"))), "is a Visit")
	fails(t, errorOf(events.Append(nil, 7)), "int is none")
}
