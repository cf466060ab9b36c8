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

type byteText []byte

func (b byteText) MarshalText() ([]byte, error) { return b, nil }

func TestJSONChangesNothingInSilence(t *testing.T) {
	type order struct{ Extra map[string]any }
	for i, c := range []struct{ got, want string }{
		{appendError("caf\xe9"), "UTF-8"},
		{appendError(map[string]int{"\xff": 1}), "UTF-8"},
		{appendError([]any{struct{ Name *string }{new("\xc3")}}), "UTF-8"},
		{appendError([]string{"\ufffd", `\ufffd`}), "<nil>"},
		{appendError(json.RawMessage(`"\ufffd"`)), "<nil>"},
		{appendError(order{map[string]any{"name": "\xff"}}), "Extra: a string is not valid UTF-8"},
		{appendError(json.RawMessage("\"\xff\"")), "UTF-8"},
		{appendError([]byteText{{0xff}}), "UTF-8"},
		{decodeError[[]string](`["cut \ud83d"]`), `\ud83d at byte 6`},
		{decodeError[order](`{"Extra": {"\ude00\ud83d": 1}}`), "half of a character"},
		{decodeError[order](`{"Extra": {"whole": "\ud83d\ude00 \\ud83d \ufffd"}, "unread": "\ud83d"}`), "<nil>"},
		{decodeError[[]json.RawMessage](`["\ud83d"]`), "<nil>"},
		{decodeError[any](`9007199254740993`), "9007199254740993"},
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
