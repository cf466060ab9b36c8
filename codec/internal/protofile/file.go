// Package protofile reads the .proto files that a schema registry holds, and finds what
// Protobuf would lose in silence between one version of a message and another.
package protofile

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	// A schema may import these with no reference.
	_ "google.golang.org/protobuf/types/known/anypb"
	_ "google.golang.org/protobuf/types/known/durationpb"
	_ "google.golang.org/protobuf/types/known/emptypb"
	_ "google.golang.org/protobuf/types/known/fieldmaskpb"
	_ "google.golang.org/protobuf/types/known/structpb"
	_ "google.golang.org/protobuf/types/known/timestamppb"
	_ "google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/weirstream/weir/internal/schemas/framing"
)

const (
	decimalPath = "confluent/type/decimal.proto"
	decimalText = `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`
)

// isBuiltIn reports whether a registry has a file without being given it.
func isBuiltIn(path string) bool {
	return strings.HasPrefix(path, "google/protobuf/") || strings.HasPrefix(path, "google/type/") || strings.HasPrefix(path, "confluent/")
}

// Parse returns a schema's file. What it imports with no reference is taken from the
// program's generated code, or else left as a placeholder.
func Parse(schema framing.Schema) (protoreflect.FileDescriptor, error) {
	files := new(protoregistry.Files)
	for _, imported := range schema.Imports {
		if err := add(files, imported.Name, imported.Text); err != nil {
			return nil, err
		}
	}
	return build(files, "(schema)", schema.Text)
}

// CheckImports returns an error if a file imports what neither the schema nor a registry has.
func CheckImports(file protoreflect.FileDescriptor, schema framing.Schema) error {
	for i := range file.Imports().Len() {
		path := file.Imports().Get(i).Path()
		if !isBuiltIn(path) && !slices.ContainsFunc(schema.Imports, func(i framing.Import) bool { return i.Name == path }) {
			return fmt.Errorf("the schema imports %s: give a Reference of that name", path)
		}
	}
	return nil
}

func add(files *protoregistry.Files, path, text string) error {
	if _, err := files.FindFileByPath(path); err == nil { // a built-in one, which an earlier file imports
		return nil
	}
	file, err := build(files, path, text)
	if err != nil {
		return err
	}
	return files.RegisterFile(file)
}

func build(files *protoregistry.Files, path, text string) (protoreflect.FileDescriptor, error) {
	source, err := parse(path, text)
	if err != nil {
		return nil, fmt.Errorf("not a Protobuf schema: %w", err)
	}
	for _, imported := range source.GetDependency() {
		if err := supply(files, imported); err != nil {
			return nil, err
		}
	}
	linker := protodesc.FileOptions{AllowUnresolvable: true}
	file, err := linker.New(source, files)
	if err != nil || file.Syntax() != protoreflect.Editions {
		return file, err
	}
	// A field is made delimited only if its type is already known to be a message.
	return linker.New(protodesc.ToFileDescriptorProto(file), files)
}

func supply(files *protoregistry.Files, path string) error {
	if _, err := files.FindFileByPath(path); err == nil {
		return nil
	}
	if path == decimalPath {
		return add(files, path, decimalText)
	}
	linked, err := protoregistry.GlobalFiles.FindFileByPath(path)
	if errors.Is(err, protoregistry.NotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	return files.RegisterFile(linked)
}

// parse also takes a descriptor in base64, which is what some clients register.
func parse(path, text string) (*descriptorpb.FileDescriptorProto, error) {
	if serialized, err := base64.StdEncoding.DecodeString(text); err == nil {
		source := new(descriptorpb.FileDescriptorProto)
		err := proto.UnmarshalOptions{RecursionLimit: maxIndex}.Unmarshal(serialized, source)
		source.Name = &path
		return source, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	// The parser's own checks would refuse map_entry, which is how a registry prints a descriptor's maps.
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil, err
	}
	source := result.FileDescriptorProto()
	arrange(source.GetMessageType())
	// Defaults and an edition's features decide what is read. Custom options are left as they are.
	if _, err := options.InterpretUnlinkedOptions(result); err != nil {
		return nil, err
	}
	setEnumDefaults(source.GetMessageType())
	return source, nil
}

// arrange moves the entries that the parser made for maps behind the messages of the text,
// which are what an index counts. Until options are interpreted, only those are marked.
func arrange(messages []*descriptorpb.DescriptorProto) {
	isMade := func(m *descriptorpb.DescriptorProto) bool { return m.GetOptions().GetMapEntry() }
	made := slices.DeleteFunc(slices.Clone(messages), func(m *descriptorpb.DescriptorProto) bool { return !isMade(m) })
	copy(messages, append(slices.DeleteFunc(slices.Clone(messages), isMade), made...))
	for _, m := range messages {
		arrange(m.GetNestedType())
	}
}

// setEnumDefaults sets what the interpreter leaves, as it does not know the fields' types.
func setEnumDefaults(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, field := range m.GetField() {
			for _, o := range field.GetOptions().GetUninterpretedOption() {
				if name := o.GetName(); len(name) == 1 && name[0].GetNamePart() == "default" && !name[0].GetIsExtension() {
					field.DefaultValue = o.IdentifierValue
				}
			}
		}
		setEnumDefaults(m.GetNestedType())
	}
}
