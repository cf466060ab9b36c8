//go:build integration

package schemas

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"net/http/httptest"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirstream/weir/codec/registry"
)

func inProtobuf(j *job, r *registry.Registry, keys, values string) {
	j.reference = "price.proto"
	j.Files = [][]byte{serialize(j.reference, text(j.reference)), serialize("sale.proto", text("evolved.proto"))}
	price := registry.Reference{Name: j.reference, Schema: text(j.reference)}
	j.key = protoSide[saleID](r, keys, price, `{"number": "9007199254740993"}`)
	j.value = protoSide[sale](r, values, price, `{
		"item": "thé", "count": 3, "price": {"net": {"value": "+y4=", "precision": 4, "scale": 2}},
		"at": "2024-02-29T13:14:15.123456Z", "warranty": "1.5s", "tip": "7", "extra": {"gift": true},
		"anything": {"@type": "type.googleapis.com/google.protobuf.StringValue", "value": "a"},
		"size": "LARGE", "stock": {"x": "-1"}, "weights": [0.1, 2]}`)
}

func protoSide[D described](r *registry.Registry, subject string, price registry.Reference, value string) side {
	m := &generated[D]{dynamicpb.NewMessage(descriptorOf[D]())}
	if err := protojson.Unmarshal([]byte(value), m); err != nil {
		panic(err)
	}
	own := registry.Protobuf[*generated[D]](r, subject, text("sale.proto"), price)
	return sideOf(string(descriptorOf[D]().FullName()), own, registry.ProtobufReader[*generated[D]](r), m, func(m *generated[D]) string { return string(must(protojson.Marshal(m))) })
}

func compile(path, source string) protoreflect.FileDescriptor {
	sources := map[string]string{
		"price.proto":                  text("price.proto"),
		"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
		path:                           source,
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)})}
	return must(compiler.Compile(context.Background(), path))[0]
}

func serialize(path, source string) []byte {
	return must(proto.Marshal(protodesc.ToFileDescriptorProto(compile(path, source))))
}

// serializeOnRequest adds what srfake lacks, and Python needs: a .proto text as a descriptor in base64.
func serializeOnRequest(server *srfake.Registry) {
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		query := r.URL.Query()
		if r.Method != http.MethodGet || query.Get("format") != "serialized" {
			return false
		}
		query.Del("format")
		plain := httptest.NewRecorder()
		server.Handler().ServeHTTP(plain, httptest.NewRequest(r.Method, r.URL.EscapedPath()+"?"+query.Encode(), nil))
		var answer map[string]json.RawMessage
		var source string
		if json.Unmarshal(plain.Body.Bytes(), &answer) != nil || json.Unmarshal(answer["schema"], &source) != nil {
			return false
		}
		if _, err := base64.StdEncoding.DecodeString(source); err == nil {
			return false
		}
		answer["schema"] = must(json.Marshal(serialize("schema.proto", source)))
		return json.NewEncoder(w).Encode(answer) == nil
	})
}

// generated stands in for what protoc would make of sale.proto: a Go type with one descriptor.
type generated[D described] struct{ m *dynamicpb.Message }

type described interface {
	descriptor() protoreflect.MessageDescriptor
}

type (
	sale   struct{}
	saleID struct{}
)

var saleMessage = compile("sale.proto", text("sale.proto")).Messages().Get(0)

func (sale) descriptor() protoreflect.MessageDescriptor   { return saleMessage }
func (saleID) descriptor() protoreflect.MessageDescriptor { return saleMessage.Messages().Get(0) }

func descriptorOf[D described]() protoreflect.MessageDescriptor { return (*new(D)).descriptor() }

func (g *generated[D]) ProtoReflect() protoreflect.Message {
	if g == nil {
		return messageType[D]{}.New()
	}
	return view[D]{g.m}
}

type view[D described] struct{ *dynamicpb.Message }

func (v view[D]) Interface() proto.Message       { return &generated[D]{v.Message} }
func (v view[D]) Type() protoreflect.MessageType { return messageType[D]{v.Message.Type()} }

type messageType[D described] struct{ protoreflect.MessageType }

func (messageType[D]) New() protoreflect.Message {
	return view[D]{dynamicpb.NewMessage(descriptorOf[D]())}
}
