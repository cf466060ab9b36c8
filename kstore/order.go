package kstore

import (
	"reflect"
	"slices"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// A scan goes by bytes. Those of Kafka's numbers sort as the numbers do only on each side
// of zero, and a varint's not at all. A scan between two such numbers would miss keys.

var errUnordered = task.Stop("the keys' codec does not sort as these bounds do, so the scan would miss keys: " +
	"use codec.OrderedInt64, with kstore.MigrateFrom for the keys that are stored, or scan All")

// firstNegative is below the bytes of every negative number, and above all others.
var firstNegative = []byte{0x80}

func isSigned(n encoding.Name) bool {
	return n.Format == "int32" || n.Format == "int64" || n.Format == "float64"
}

func isPair(n encoding.Name) bool {
	return !n.Given && (n.Format == "pair" || n.Format == "delimited-pair")
}

func hasUnorderedPart(n encoding.Name) bool {
	return isSigned(n) || n.Format == "varint" || isPair(n) && slices.ContainsFunc(n.Parts, hasUnorderedPart)
}

func isNegative(v reflect.Value) bool {
	return v.CanInt() && v.Int() < 0 || v.CanFloat() && v.Float() < 0
}

// sortsBetween judges by the first part in which two keys differ.
func sortsBetween(n encoding.Name, from, to reflect.Value) bool {
	switch {
	case reflect.DeepEqual(from.Interface(), to.Interface()):
		return true
	case isPair(n):
		part := 0
		if reflect.DeepEqual(from.Field(0).Interface(), to.Field(0).Interface()) {
			part = 1
		}
		return sortsBetween(n.Parts[part], from.Field(part), to.Field(part))
	case n.Format == "float64":
		return !isNegative(from) && !isNegative(to)
	case isSigned(n):
		return isNegative(from) == isNegative(to)
	}
	return n.Format != "varint"
}

// endAfter returns where the keys above one end, if their bytes come after its own.
func endAfter(n encoding.Name, from reflect.Value) (end []byte, sorts bool) {
	switch {
	case isPair(n):
		return endAfter(n.Parts[0], from.Field(0))
	case isSigned(n):
		return firstNegative, !isNegative(from)
	}
	return nil, n.Format != "varint"
}
