package codec

import (
	"fmt"
	"sync/atomic"
)

// The dialects of JSON. Manifests hold these names.
const (
	standardJSON = "encoding/json"
	releasedJSON = "1687e09"
)

// A jsonDialect is the encoding.Dialects of one JSON codec.
type jsonDialect struct{ kept atomic.Pointer[string] }

func (*jsonDialect) Family() string                  { return "json" }
func (d *jsonDialect) Own() (string, error)          { return d.current(), nil }
func (*jsonDialect) Released([]byte) (string, error) { return releasedJSON, nil }

func (d *jsonDialect) Keep(dialect string) bool {
	d.kept.CompareAndSwap(nil, &dialect)
	return d.current() == dialect
}

func (d *jsonDialect) current() string {
	if kept := d.kept.Load(); kept != nil {
		return *kept
	}
	return standardJSON
}

func unknownDialect(dialect string) error {
	return fmt.Errorf("the stored keys are in the JSON of %q, which this release cannot write: run a later one", dialect)
}
