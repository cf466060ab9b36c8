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
