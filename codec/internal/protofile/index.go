package protofile

import (
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// An index is the path to a message in its file: a count, and that many positions, as zigzag
// varints. The first message's is shortened to one zero.
const maxIndex = 100

var errIndex = errors.New("not in the schema registry's format: the index of the Protobuf message is malformed")

// Messages yields a file's messages, nested ones too, but not the entries of maps.
func Messages(file protoreflect.FileDescriptor) iter.Seq[protoreflect.MessageDescriptor] {
	return func(yield func(protoreflect.MessageDescriptor) bool) { visit(file.Messages(), yield) }
}

func visit(messages protoreflect.MessageDescriptors, yield func(protoreflect.MessageDescriptor) bool) bool {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() && (!yield(m) || !visit(m.Messages(), yield)) {
			return false
		}
	}
	return true
}

// Index returns the index of a message in its file.
func Index(m protoreflect.MessageDescriptor) []byte {
	var path []int
	for d := protoreflect.Descriptor(m); d.Parent() != nil; d = d.Parent() {
		path = slices.Insert(path, 0, d.Index())
	}
	if len(path) == 1 && path[0] == 0 {
		return []byte{0}
	}
	index := binary.AppendVarint(nil, int64(len(path)))
	for _, position := range path {
		index = binary.AppendVarint(index, int64(position))
	}
	return index
}

// CutIndex returns the index that src begins with, as Index spells it, and the rest.
func CutIndex(src []byte) (index, rest []byte, err error) {
	count, end := binary.Varint(src)
	if end <= 0 || count < 0 || count > maxIndex {
		return nil, nil, errIndex
	}
	for range count {
		position, size := binary.Varint(src[end:])
		if size <= 0 || position < 0 {
			return nil, nil, errIndex
		}
		end += size
	}
	if string(src[:end]) == "\x02\x00" {
		return src[1:end], src[end:], nil
	}
	return src[:end], src[end:], nil
}

// Find returns the message of a file that has another's name, whatever its package; or nil.
func Find(file protoreflect.FileDescriptor, like protoreflect.MessageDescriptor) protoreflect.MessageDescriptor {
	for m := range Messages(file) {
		if localName(m) == localName(like) {
			return m
		}
	}
	return nil
}

func localName(d protoreflect.Descriptor) string {
	return strings.TrimPrefix(string(d.FullName()), string(d.ParentFile().Package())+".")
}
