package avrobind_test

import (
	"fmt"
	"testing"
)

func TestATypeMayBeNamedAsAKind(t *testing.T) {
	for _, name := range []string{"map", "array", "record", "enum", "fixed", "union", "error"} {
		schema := fmt.Sprintf(`{"type":"record","name":"R","fields":[
			{"name":"a","type":{"type":"record","name":%q,"fields":[{"name":"v","type":"int"}]}},{"name":"b","type":%[1]q}]}`, name)
		got, err := read[struct{ A, B box[int] }](schema, "0204")
		if got.A.V != 1 || got.B.V != 2 || err != nil {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
}

func TestAnInvalidDecimalIsBytesAndNoText(t *testing.T) {
	for _, schema := range []string{decimal(3, 5), decimal(3, -2), logical("bytes", "decimal")} {
		got, err := read[box[[]byte]](boxed(schema), "027b")
		if string(got.V) != "\x7b" || err != nil {
			t.Errorf("%s: %v, %v", schema, got, err)
		}
		_, err = read[box[string]](boxed(schema), "027b")
		wantError(t, err, "field v", "invalid decimal")
	}
}
