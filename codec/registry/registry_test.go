package registry_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/avro"
	"github.com/weirstream/weir/codec/registry"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
)

const (
	orderV1 = `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"}]}`
	orderV2 = `{"type":"record","name":"Order","fields":[{"name":"item","type":"string"},{"name":"count","type":"long","default":1}]}`
)

type order struct {
	Item  string `avro:"item"`
	Count int64  `avro:"count"`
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

func TestAvroReadsWhatAnEarlierVersionWrote(t *testing.T) {
	_, r := start(t)
	old := must(must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{Item: "tea"}))
	if want := []byte("\x00\x00\x00\x00\x01\x06tea"); !bytes.Equal(old, want) {
		t.Errorf("wrote %q, want %q", old, want)
	}
	if got := must(must(registry.Avro[order](r, "orders-value", orderV2)).Decode(old)); got != (order{"tea", 1}) {
		t.Errorf("read %+v", got)
	}
}

func TestAvroRefusesBytesThatAreNotOneWholeValue(t *testing.T) {
	c := must(avro.Codec[order](orderV2))
	whole := must(c.Append(nil, order{"tea", 300}))
	if got := must(c.Decode(whole)); got != (order{"tea", 300}) {
		t.Errorf("read %+v", got)
	}
	bad := [][]byte{append(bytes.Clone(whole), 0), []byte("\xfe\xff\xff\xff\xff\xff\xff\xff\x7f")}
	for cut := range whole {
		bad = append(bad, whole[:cut])
	}
	for _, src := range bad {
		if got, err := c.Decode(src); err == nil {
			t.Errorf("%q read as %+v", src, got)
		}
	}
}

func TestProtobufNamesItsMessageInTheFile(t *testing.T) {
	_, r := start(t)
	c := registry.Protobuf[*wrapperspb.Int64Value](r, "numbers-value", `syntax = "proto3"; message A {} message B {} message Int64Value { int64 value = 1; }`)
	encoded := must(c.Append(nil, wrapperspb.Int64(7)))
	if want := []byte("\x00\x00\x00\x00\x01\x02\x04\x08\x07"); !bytes.Equal(encoded, want) {
		t.Errorf("wrote %q, want %q", encoded, want)
	}
	if got := must(c.Decode(encoded)); got.GetValue() != 7 {
		t.Errorf("read %v", got)
	}
}

func TestAnOutageHoldsRecordsAndAnUnknownSchemaDoesNot(t *testing.T) {
	server, r := start(t)
	good := must(must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{Item: "tea"}))
	var down atomic.Bool
	down.Store(true)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if down.Load() {
			http.Error(w, "down", http.StatusBadGateway)
		}
		return down.Load()
	})

	items := processor.NewTopic("items", codec.None, codec.String)
	d := processortest.New(t, func(t *processor.Topology) {
		orders := processor.NewTopic("orders", codec.None, must(registry.Avro[order](r, "orders-value", orderV2)))
		processor.MapValues(orders.Read(t), func(_ struct{}, o order) (string, error) { return o.Item, nil }).To(items)
	})
	type raw = processor.Record[struct{}, []byte]
	processortest.Send(d, processor.NewTopic("orders", codec.None, codec.Bytes), raw{Value: good}, raw{Value: []byte("\x00\x00\x00\x00\x63")}, raw{Value: []byte("{}")})
	if letters := processortest.Read(d, processortest.DeadLetters); len(letters) > 0 {
		t.Fatalf("the outage made dead letters: %v", letters)
	}
	down.Store(false)
	d.Advance(time.Minute)
	if got := processortest.Read(d, items); len(got) != 1 || got[0].Value != "tea" {
		t.Errorf("the results are %v", got)
	}
	var reasons string
	for _, letter := range processortest.Read(d, processortest.DeadLetters) {
		reasons += fmt.Sprintf("%s\n", letter.Headers[0].Value)
	}
	if !strings.Contains(reasons, "no schema 99") || !strings.Contains(reasons, "not in the schema registry's format") {
		t.Errorf("the dead letters say:\n%s", reasons)
	}
}

func TestARenewedCertificateAndPasswordAreUsed(t *testing.T) {
	fake, servers, own, secret := srfake.New(), testrig.Certificate(t), testrig.Certificate(t), testrig.File(t, "old")
	defer fake.Close()
	forward := httputil.NewSingleHostReverseProxy(must(url.Parse(fake.URL())))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "renewed" {
			t.Errorf("the password is %q", password)
		}
		forward.ServeHTTP(w, r)
	}))
	server.TLS = testrig.Mutual(servers)
	server.StartTLS()
	defer server.Close()
	r := must(registry.Open(registry.Options{URL: server.URL, User: "ann", PasswordFile: secret, TLS: config.TLS{CAFile: own, CertFile: own, KeyFile: own}}))
	testrig.Overwrite(t, own, servers, 1)
	testrig.Overwrite(t, secret, testrig.File(t, "renewed"), 1)
	if _, err := must(registry.Avro[order](r, "orders-value", orderV1)).Append(nil, order{}); err != nil {
		t.Error(err)
	}
}
