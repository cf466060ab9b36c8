package protofile_test

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/weirstream/weir/codec/internal/protofile"
	"github.com/weirstream/weir/internal/schemas/framing"
)

func fileOf(t *testing.T, text string) protoreflect.FileDescriptor {
	t.Helper()
	file, err := protofile.Parse(framing.Schema{Text: `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/duration.proto";` + text})
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestAChangedFieldIsExactOrNamed(t *testing.T) {
	const enum = "enum E { X = 0; Y = 1; Z = 2; } E f = 1;"
	for _, c := range []struct{ written, read, value, refused string }{
		{"int64 f = 1;", "int32 f = 1;", "f: -7", ""},
		{"int64 f = 1;", "int32 f = 1;", "f: 4294967297", "M.f"},
		{"int32 f = 1;", "int64 f = 1;", "f: -7", ""},
		{"int32 f = 1;", "uint64 f = 1;", "f: -7", "M.f"},
		{"uint32 f = 1;", "int32 f = 1;", "f: 4000000000", "M.f"},
		{"sint32 f = 1;", "sint64 f = 1;", "f: -7", ""},
		{"sint32 f = 1;", "int32 f = 1;", "f: 7", "M.f"},
		{"int32 f = 1;", "bool f = 1;", "f: 2", "M.f"},
		{"fixed32 f = 1;", "sfixed32 f = 1;", "f: 7", ""},
		{"fixed32 f = 1;", "float f = 1;", "f: 7", "M.f"},
		{"float f = 1;", "double f = 1;", "f: 1.5", "M.f"},
		{"string f = 1;", "int64 f = 1;", `f: "7"`, "M.f"},
		{"string f = 1;", "repeated int64 f = 1;", `f: "7"`, "M.f"},
		{"string f = 1; int32 g = 2;", "int64 f = 1; int32 g = 2;", "g: 1", ""},
		{"int64 f = 1;", "string f = 1;", "f: 7", "M.f"},
		{"bytes f = 1;", "string f = 1;", `f: "tea"`, ""},
		{"bytes f = 1;", "string f = 1;", `f: "\377"`, "M.f"},
		{"repeated int64 f = 1;", "repeated int32 f = 1;", "f: [1, 2]", ""},
		{"repeated int64 f = 1;", "repeated int32 f = 1;", "f: [1, 4294967297]", "M.f"},
		{"repeated int64 f = 1;", "int64 f = 1;", "f: [1]", "M.f"},
		{"repeated string f = 1;", "string f = 1;", `f: "a"`, ""},
		{"repeated string f = 1;", "string f = 1;", `f: ["a", "b"]`, "M.f"},
		{"string f = 1;", "repeated string f = 1;", `f: "a"`, ""},
		{"int32 f = 1; int32 g = 2;", "oneof o { int32 f = 1; int32 g = 2; }", "g: 1", ""},
		{"int32 f = 1; int32 g = 2;", "oneof o { int32 f = 1; int32 g = 2; }", "f: 1 g: 1", "M.g"},
		{"int32 f = 1;", "int64 f = 2;", "f: 1", "M.f"},
		{"int32 f = 1; int32 g = 2;", "int32 g = 1; int32 f = 2;", "f: 1", "M.f"},
		{"map<string, int64> f = 1;", "map<string, int32> f = 1;", `f {key: "a" value: 1}`, ""},
		{"map<string, int64> f = 1;", "map<string, int32> f = 1;", `f {key: "a" value: 4294967297}`, "M.FEntry.value"},
		{"M next = 1; int64 f = 2;", "M next = 1; int32 f = 2;", "next { next { f: 4294967297 } }", "M.f"},
		{"message A { int32 n = 1; } A f = 1;", "message B { int32 n = 1; } B f = 1;", "f { n: 1 }", ""},
		{"message A { int32 n = 1; } A f = 1;", "message B { int32 m = 1; } B f = 1;", "f { n: 1 }", "M.f"},
		{"message A { int32 n = 1; } A f = 1;", "string f = 1;", "f { n: 1 }", "M.f"},
		{"google.protobuf.Duration f = 1;", "google.protobuf.Timestamp f = 1;", "f { seconds: 1 }", "M.f"},
		{enum, "enum E { X = 0; Z = 1; Y = 2; } E f = 1;", "f: Y", "M.f"},
		{enum, "enum E { option allow_alias = true; X = 0; Y = 1; W = 1; } E f = 1;", "f: Y", ""},
	} {
		written, read := fileOf(t, "message M {"+c.written+"}").Messages().Get(0), fileOf(t, "message M {"+c.read+"}").Messages().Get(0)
		value, want, got := dynamicpb.NewMessage(written), dynamicpb.NewMessage(read), dynamicpb.NewMessage(read)
		if err := prototext.Unmarshal([]byte(c.value), value); err != nil {
			t.Fatal(err)
		}
		encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(value)
		err := protofile.Compare(written, read).Check(encoded)
		if c.refused != "" {
			if !strings.Contains(fmt.Sprint(err), "field "+c.refused+" ") {
				t.Errorf("%+v: %v", c, err)
			}
			continue
		}
		// The text format goes by names, so it shows what the value should be.
		if err != nil || prototext.Unmarshal([]byte(c.value), want) != nil || proto.Unmarshal(encoded, got) != nil || !proto.Equal(got, want) {
			t.Errorf("%+v: read as %v: %v", c, got, err)
		}
	}
}

func TestAnIndexCountsTheMessagesOfTheText(t *testing.T) {
	file := fileOf(t, `
		message A { map<string, int32> m = 1; message B {} }
		message C { repeated .C.MEntry m = 1; message MEntry { option map_entry = true; string key = 1; int32 value = 2; } message D {} }`)
	var got []string
	for m := range protofile.Messages(file) {
		got = append(got, fmt.Sprintf("%s %x", m.FullName(), protofile.Index(m)))
	}
	if want := "A 00, A.B 040000, C 0202, C.D 040202"; strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if !file.Messages().Get(1).Fields().Get(0).IsMap() {
		t.Error("a map as a registry prints it is not one")
	}
}
