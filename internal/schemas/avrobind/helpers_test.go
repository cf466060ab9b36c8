package avrobind_test

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/schemas/avrobind"
)

type object = map[string]any

// A box holds the one field of the record that boxed returns.
type box[T any] struct {
	V T `avro:"v"`
}

func boxed(schema string) string {
	return `{"type":"record","name":"Box","fields":[{"name":"v","type":` + schema + `}]}`
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, base, name)
}

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func fixedDecimal(size, precision, scale int) string {
	return fmt.Sprintf(`{"type":"fixed","name":"D%d","size":%[1]d,"logicalType":"decimal","precision":%d,"scale":%d}`, size, precision, scale)
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func unhex(text string) []byte { return must(hex.DecodeString(text)) }

func parse(text string) *avrobind.Schema { return must(avrobind.Parse(text)) }

func codecOf[T any](schema string) codec.Codec[T] {
	return must(avrobind.Codec[T](parse(schema), parse(schema)))
}

// resolve gives an error of the schemas or of the value alike.
func resolve[T any](writer, reader string, src []byte) (v T, err error) {
	c, err := avrobind.Codec[T](parse(reader), parse(writer))
	if err != nil {
		return v, err
	}
	return c.Decode(src)
}

func read[T any](writer, hexBytes string) (v T, err error) {
	decode, err := avrobind.Reader[T](parse(writer))
	if err != nil {
		return v, err
	}
	return decode(unhex(hexBytes))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("the error is %v, and should have %q", err, part)
		}
	}
}
