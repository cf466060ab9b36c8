package value

import (
	"fmt"
	"math"
	"reflect"

	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/internal/wire/record"
)

// A value that Weir holds is used sometimes as it was given, and sometimes as it was
// decoded: after a restart, an eviction or a rollback. If the two differ, results depend
// on luck. What a type shows is refused when the topology is built; for the rest, an
// Auditor decodes some of the values that are encoded, and compares.

// A LossError says that a codec did not give back what it was given. That is no record's
// fault, and stops the app.
type LossError struct{ message string }

func (e *LossError) Error() string { return e.message }

const (
	// All values are checked until there have been this many, or this many bytes of them.
	firstValues = 256
	firstBytes  = 256 << 10
	// From then on a check is followed by a gap of at most this many values, and one more
	// for each of its bytes. So its cost for each value does not grow with their size.
	widestGap = 1024
)

// An Auditor checks a sample of one goroutine's values.
type Auditor[T any] struct {
	gap          int // values to pass before the next check
	codec        encoding.Codec[T]
	holder       string // empty where the caller's own error names it
	every        bool
	values       int
	bytes        int
	buffer, lent []byte
}

// NewAuditor returns the auditor of a codec.
func NewAuditor[T any](c encoding.Codec[T]) *Auditor[T] {
	name := encoding.Of(c)
	if name.IsExact() {
		return &Auditor[T]{gap: math.MaxInt, codec: c}
	}
	return &Auditor[T]{codec: c, every: name.MayLose()}
}

// Check returns a LossError if the value is in the sample and does not come back. A value
// that cannot be encoded is left for the caller's own encoding to report.
func (a *Auditor[T]) Check(v T) error {
	if a.gap > 0 {
		a.gap--
		return nil
	}
	return a.encodeAndCheck(v)
}

func (a *Auditor[T]) encodeAndCheck(v T) error {
	encoded, err := a.codec.Append(a.buffer[:0], v)
	if err != nil {
		return nil //nolint:nilerr // see Check
	}
	a.buffer = record.Reusable(encoded)
	return a.check(v, encoded)
}

// check leaves no gap after a failure, which its caller may have passed over.
func (a *Auditor[T]) check(v T, encoded []byte) error {
	a.lent = append(a.lent[:0], encoded...)
	defer func() { a.lent = record.Reusable(a.lent) }()
	decoded, err := a.codec.Decode(a.lent)
	if err != nil {
		return fmt.Errorf("the codec cannot read what it wrote: %w", err)
	}
	for i := range a.lent { // as its callers reuse the bytes
		a.lent[i] ^= 0xFF
	}
	if differs(v, decoded) != nil {
		a.every = true
		return a.explain(v, encoded)
	}
	a.values, a.bytes = a.values+1, a.bytes+len(encoded)
	if !a.every && (a.values > firstValues || a.bytes > firstBytes) {
		a.gap = min(a.values, widestGap) + len(encoded)
	}
	return nil
}

func differs[T any](was, is T) *change {
	return comparison{}.compare(reflect.ValueOf(&was).Elem(), reflect.ValueOf(&is).Elem())
}

func (a *Auditor[T]) explain(v T, encoded []byte) error {
	decoded, _ := a.codec.Decode(encoded) // it has just read the same bytes
	cause := "what Decode returns shares memory with its input: copy the bytes"
	if found := differs(v, decoded); found != nil {
		cause = fmt.Sprintf("%v%s %s: mend the codec or the type, %s", reflect.TypeFor[T](), found.path, found.how, encoding.OrTagIt)
	}
	return &LossError{fmt.Sprintf("the codec%s does not give back what it was given: %s", a.holder, cause)}
}

// Audited returns a codec for one goroutine, whose Append fails as Auditor.Check does.
func Audited[T any](c encoding.Codec[T]) encoding.Codec[T] {
	if encoding.Of(c).IsExact() {
		return c
	}
	return audited[T]{NewAuditor(c)}
}

// AuditedFor is Audited with the name of what holds the values in its errors.
func AuditedFor[T any](holder string, c encoding.Codec[T]) encoding.Codec[T] {
	c = Audited(c)
	if a, ok := c.(audited[T]); ok {
		a.holder = fmt.Sprintf(" of %q", holder)
	}
	return c
}

type audited[T any] struct{ *Auditor[T] }

func (a audited[T]) Decode(src []byte) (T, error) { return a.codec.Decode(src) }

func (a audited[T]) Append(dst []byte, v T) ([]byte, error) {
	out, err := a.codec.Append(dst, v)
	if a.gap > 0 || err != nil {
		a.gap = max(a.gap-1, 0)
		return out, err
	}
	return out, a.check(v, out[len(dst):])
}
