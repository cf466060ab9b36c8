package bind

import (
	"cmp"
	"fmt"
	"reflect"

	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/types"
)

// A Signature gathers a function's parameters.
type Signature struct {
	parameters []*types.Type
	// strict has those for which a NULL gives NULL.
	strict []int
	err    error
}

// Parameter adds one, and returns what reads it from a call's arguments.
func Parameter[T any](s *Signature) func([]types.Value) (T, error) {
	at := len(s.parameters)
	name := fmt.Sprint("argument ", at+1)
	w, err := writerOf(reflect.TypeFor[T]())
	s.parameters = append(s.parameters, w.Type)
	if err != nil {
		s.err = cmp.Or(s.err, fmt.Errorf("%s: %w", name, err))
		return nil
	}
	if wrapped(reflect.TypeFor[T]()) == nil {
		s.strict = append(s.strict, at)
	}
	read, err := readerOf[T](name, w.Type)
	s.err = cmp.Or(s.err, err)
	return func(args []types.Value) (T, error) { return read(args[at]) }
}

// Function completes a signature.
func Function[R any](s *Signature, call func([]types.Value) (R, error)) (scalar.Function, error) {
	w, err := writerOf(reflect.TypeFor[R]())
	if err != nil {
		return scalar.Function{}, fmt.Errorf("its result: %w", err)
	}
	return scalar.Function{Parameters: s.parameters, Result: w.Type, Call: func(args []types.Value) (types.Value, error) {
		for _, at := range s.strict {
			if args[at].Null {
				return types.Null, nil
			}
		}
		result, err := call(args)
		if err != nil {
			return types.Null, err
		}
		return w.write(reflect.ValueOf(&result).Elem())
	}}, s.err
}
