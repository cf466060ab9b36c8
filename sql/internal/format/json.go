package format

import (
	"errors"
	"time"

	"github.com/weirstream/weir/sql/internal/format/scan"
	"github.com/weirstream/weir/sql/internal/types"
)

// JSONOptions are those of the format json. The zero value has Flink's defaults.
type JSONOptions struct {
	// Zone is that of a TIMESTAMP_LTZ that has no offset. It is UTC if nil.
	Zone *time.Location
	// FailOnMissing makes each field of an object needed, though it may be null.
	FailOnMissing bool
	// Unchecked lets any field be NULL.
	Unchecked bool
	// Dialect is nil unless values are spelled as another writer does.
	Dialect Dialect

	// ISO writes a T between a date and its time. Both spellings are always read.
	ISO       bool
	OmitNulls bool
	NullKeys  NullKeys
	// NullKey is the name under RenameNullKeys.
	NullKey string
}

// NullKeys says what is written for a map's entry whose key is NULL.
type NullKeys int

// The choices.
const (
	RefuseNullKeys NullKeys = iota
	DropNullKeys
	RenameNullKeys
)

// A Dialect is how another writer spells the value at one place in its records.
type Dialect interface {
	Field(name string) Dialect
	// Element is of an array, or a map's values.
	Element() Dialect
	// Translator returns what turns valid JSON that is not null into the format json's. It is
	// not asked about a whole number for an integer, a timestamp's usual text, or the bracket that
	// a composite expects. It is nil if there is nothing to turn.
	Translator(t *types.Type) func(raw string) (string, error)
}

// JSON returns the format json with its default options.
func JSON(row *types.Type) Plain { return JSONOptions{}.Of(row) }

// Of returns the format.
func (o JSONOptions) Of(row *types.Type) Plain { return &jsonFormat{o, row} }

type jsonFormat struct {
	JSONOptions
	row *types.Type
}

func (*jsonFormat) CanWrite() error { return nil }

func (f *jsonFormat) NewReader(paths []Path) Reader {
	return &jsonReader{zone: f.Zone, root: f.objectOf(f.row, Select(paths), f.Dialect), paths: len(paths)}
}

func (f *jsonFormat) NewWriter(string) Writer { return newJSONWriter(f) }

var errNotArray = errors.New("it is not a JSON array")

// SplitArray returns the elements of a JSON array, which share its memory.
func SplitArray(src []byte) (elements [][]byte, _ error) {
	s := types.Borrow(src)
	i := scan.Space(s, 0)
	if scan.At(s, i) != '[' {
		return nil, errNotArray
	}
	i = scan.End(s, scan.Elements(s, i, func(at int) int {
		end := scan.Value(s, at)
		if end >= 0 {
			elements = append(elements, src[at:end:end])
		}
		return end
	}))
	if i < 0 {
		return nil, scan.Error(s, i)
	}
	return elements, nil
}
