package sql

import (
	"cmp"

	"github.com/weirstream/weir/sql/internal/bind"
	"github.com/weirstream/weir/sql/internal/compile"
	"github.com/weirstream/weir/sql/internal/types"
)

// An Option adds to what a script may use. [Function1] makes one.
type Option = compile.Option

// Function1 lets a script call a Go function by a name, in any case. It wins over a built-in
// one, and stands for the class of a CREATE FUNCTION with that name.
//
// The function must be pure, as it is called again on a row that is withdrawn, and from many
// tasks at once. An error or a panic fails the row. Its types give those of SQL:
//
//	bool, string, []byte       BOOLEAN, STRING, BYTES
//	int8, int16, int32, int64  TINYINT, SMALLINT, INT, BIGINT; an int is as an int64
//	float32, float64           FLOAT, DOUBLE
//	big.Rat                    DECIMAL(38, 18)
//	time.Time, time.Duration   TIMESTAMP_LTZ(9), INTERVAL DAY TO SECOND
//	slices, maps, structs      ARRAY, MAP, ROW
//
// Arguments are converted as values are for the columns of an INSERT. A NULL gives NULL with
// no call, unless its parameter is a pointer or a processor.Optional. Those are also how a
// result is NULL: a nil slice or map is an empty one.
func Function1[A, R any](name string, f func(A) (R, error)) Option {
	var s bind.Signature
	first := bind.Parameter[A](&s)
	return function(name, &s, func(args []types.Value) (none R, _ error) {
		a, err := first(args)
		if err != nil {
			return none, err
		}
		return f(a)
	})
}

// Function2 is [Function1] with two parameters.
func Function2[A, B, R any](name string, f func(A, B) (R, error)) Option {
	var s bind.Signature
	first, second := bind.Parameter[A](&s), bind.Parameter[B](&s)
	return function(name, &s, func(args []types.Value) (none R, _ error) {
		a, aErr := first(args)
		b, bErr := second(args)
		if err := cmp.Or(aErr, bErr); err != nil {
			return none, err
		}
		return f(a, b)
	})
}

// Function3 is [Function1] with three parameters. For more, take a struct, and pass a ROW.
func Function3[A, B, C, R any](name string, f func(A, B, C) (R, error)) Option {
	var s bind.Signature
	first, second, third := bind.Parameter[A](&s), bind.Parameter[B](&s), bind.Parameter[C](&s)
	return function(name, &s, func(args []types.Value) (none R, _ error) {
		a, aErr := first(args)
		b, bErr := second(args)
		c, cErr := third(args)
		if err := cmp.Or(aErr, bErr, cErr); err != nil {
			return none, err
		}
		return f(a, b, c)
	})
}

func function[R any](name string, s *bind.Signature, call func([]types.Value) (R, error)) Option {
	f, err := bind.Function(s, call)
	return compile.Function(name, f, err)
}
