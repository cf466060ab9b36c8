package format

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/sql/internal/types"
)

// Errors that several formats have.
var (
	ErrNull   = errors.New("it is NULL or missing, and is declared NOT NULL")
	ErrNoUnit = errors.New("nothing says what the number counts: declare a BIGINT, and compute the time from it, as by TO_TIMESTAMP_LTZ")
)

// A BeforeError is of a change that could be read, but for some values of its old row. It comes
// with the change, in which those are NULL.
type BeforeError struct{ Err error }

func (e *BeforeError) Error() string { return e.Err.Error() }

type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return "field " + e.path + ": " + e.err.Error() }
func (e *fieldError) Unwrap() error { return e.err }

// InField says where an error is: in a field, or in an element such as "[1]".
func InField(name string, err error) error {
	inner, nested := errors.AsType[*fieldError](err)
	switch {
	case !nested:
		return &fieldError{name, err}
	case strings.HasPrefix(inner.path, "["):
		return &fieldError{name + inner.path, inner.err}
	}
	return &fieldError{name + "." + inner.path, inner.err}
}

// InElement is InField for one of an array's, given how many come before it.
func InElement(before int, err error) error { return InField(fmt.Sprintf("[%d]", before+1), err) }

// InEntry is InField for one of a map's.
func InEntry(key string, err error) error { return InField(fmt.Sprintf("[%.40q]", key), err) }

// Misfit says why a text is no value of a type.
func Misfit(t *types.Type, text string, why error) error {
	return misfit(t, fmt.Sprintf("%.60q", text), why)
}

func misfit(t *types.Type, shown string, why error) error {
	if t.IsComposite() {
		return fmt.Errorf("cannot read %s as %v: %w", shown, t.Kind, why)
	}
	return fmt.Errorf("cannot read %s as %v: %w", shown, t, why)
}

// misfitJSON shows a value as the record has it.
func misfitJSON(t *types.Type, raw string, why error) error {
	return misfit(t, strings.ToValidUTF8(fmt.Sprintf("%.60s", raw), "\ufffd"), why)
}

// CheckNotNull takes a value for each of a row's fields.
func CheckNotNull(row *types.Type, fields []types.Value) error {
	for i, f := range row.Fields {
		if f.NotNull && fields[i].Null {
			return InField(f.Name, ErrNull)
		}
	}
	return nil
}
