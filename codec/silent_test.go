package codec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
)

func appendError[T any](v T) string {
	_, err := codec.JSON[T]().Append(nil, v)
	return fmt.Sprint(err)
}

func decodeError[T any](text string) string {
	_, err := codec.JSON[T]().Decode([]byte(text))
	return fmt.Sprint(err)
}

func TestJSONChangesNothingInSilence(t *testing.T) {
	type order struct{ Extra map[string]any }
	for i, c := range []struct{ got, want string }{
		{appendError("caf\xe9"), "UTF-8"},
		{appendError(map[string]int{"\xff": 1}), "UTF-8"},
		{appendError([]any{struct{ Name *string }{new("\xc3")}}), "UTF-8"},
		{appendError([]string{"\ufffd", `\ufffd`}), "<nil>"},
		{appendError(json.RawMessage(`"\ufffd"`)), "<nil>"},
		{decodeError[order](`{"Extra": {"id": 9007199254740993}}`), "9007199254740993"},
		{decodeError[[]any](`[-9007199254740993]`), "int64"},
		{decodeError[order](`{"Extra": {"id": 9007199254740992, "text": "9007199254740993", "pi": 3.14159265358979323846}, "unread": 9007199254740993}`), "<nil>"},
		{decodeError[[]int64](`[9007199254740993]`), "<nil>"},
		{decodeError[[]int8](`[128]`), "128"},
		{decodeError[[]uint16](`[65536]`), "65536"},
		{decodeError[[]int32](`[2147483648]`), "2147483648"},
		{decodeError[[]uint64](`[-1]`), "-1"},
		{decodeError[[]int64](`[9223372036854775808]`), "9223372036854775808"},
		{decodeError[[]float32](`[1e39]`), "1e39"},
	} {
		if !strings.Contains(c.got, c.want) {
			t.Errorf("case %d gave %s, want %s", i, c.got, c.want)
		}
	}
}
