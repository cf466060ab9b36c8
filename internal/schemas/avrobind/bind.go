// Package avrobind reads and writes Go values in Avro's binary encoding, exactly or not at all.
//
// A library parses the schemas. It does not bind them to Go, as it reads a null as zero,
// rounds numbers, takes one unit of time for another, and writes other bytes for an array
// than the keys of existing stores have. To guard it would take a walk of every value
// before it and of all the bytes after it, which is more code than the binding itself.
//
// So a schema and a Go type are compiled into a tree of closures, once. An encoder joins a
// type to a schema. A decoder joins three things: the writer's schema, which says what the
// bytes are, the reader's, which says what they must become, and the type. At the leaves
// these are separate steps that pass a scalar: wire.go reads it, evolve.go converts it, and
// scalars.go sets it. What no value could pass is an error of the compilation; what only
// some cannot is an error of those values.
package avrobind

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// Codec returns a codec that writes with its own schema, and reads what the writer wrote.
// A type may serve in one direction only, as a struct with a few of the fields does for
// reading. The other then fails at each value.
func Codec[T any](own, writer *Schema) (codec.Codec[T], error) {
	t := reflect.TypeFor[T]()
	encoders := newEncoders()
	encode, unwritable := encoders.of(own.root, t)
	decode, unreadable := newDecoders(false).of(writer.root, own.root, t)
	if unreadable != nil && (unwritable != nil || own.fingerprint != writer.fingerprint) {
		return nil, fmt.Errorf("the Avro schema cannot be used: %w", unreadable)
	}
	name := encoding.Name{Format: "avro-" + own.fingerprint[:16], Loss: encoders.loss}
	return encoding.Attach(name, codec.Func(func(dst []byte, v T) ([]byte, error) {
		out, err := encode(dst, reflect.ValueOf(&v).Elem(), 0)
		if err != nil {
			return dst, fmt.Errorf("cannot write Avro: %w", err)
		}
		return out, nil
	}, whole[T](decode))), nil
}

// Reader returns a function that reads what the writer wrote, with the type in place of a
// reader's schema. Nothing then fixes a unit or a scale, so a logical type is never read
// as its bare number or bytes.
func Reader[T any](writer *Schema) (func([]byte) (T, error), error) {
	decode, err := newDecoders(true).of(writer.root, writer.root, reflect.TypeFor[T]())
	if err != nil {
		return nil, fmt.Errorf("the Avro schema cannot be read as %v: %w", reflect.TypeFor[T](), err)
	}
	return whole[T](decode), nil
}

var errTrailing = errors.New("there are bytes after the Avro value: was it written with another schema?")

func whole[T any](decode decoder) func([]byte) (T, error) {
	return func(src []byte) (zero T, _ error) {
		both := struct { // in one allocation
			in input
			v  T
		}{in: inputOf(src)}
		err := decode(&both.in, reflect.ValueOf(&both.v).Elem())
		switch {
		case err != nil:
			return zero, fmt.Errorf("cannot read Avro: %w", err)
		case len(both.in.rest) > 0:
			return zero, errTrailing
		}
		return both.v, nil
	}
}

// A fieldError is an error within a field. It is never changed, as values share those of
// the compilation.
type fieldError struct {
	name string
	err  error
}

func (e *fieldError) Unwrap() error { return e.err }

// Error gives the end of a long path only.
func (e *fieldError) Error() string {
	const shown = 16
	path, cause := []string{e.name}, e.err
	for inner := e; errors.As(cause, &inner); cause = inner.err {
		path = append(path, inner.name)
	}
	if len(path) > shown {
		path = append([]string{"…"}, path[len(path)-shown:]...)
	}
	return fmt.Sprintf("field %s: %v", strings.Join(path, "."), cause)
}
