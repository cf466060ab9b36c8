package format_test

import (
	"encoding/json"
	"testing"

	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/types"
)

// presenter is plan.Presenter.
type presenter interface {
	Present(src []byte) (json.RawMessage, error)
	Parse(text string) ([]byte, error)
}

func TestWhatIsTypedIsShownAsJSON(t *testing.T) {
	pair := types.RowOf(field("id", long), field("at", stamp))
	key := func(t *types.Type) presenter { return format.KeyCodec(types.RowOf(field("k", t))).(presenter) }
	for _, c := range []struct {
		presenter
		typed, want string
	}{
		{key(text), `12 "a"`, `"12 \"a\""`},
		{key(text), `null`, `"null"`},
		{key(long), `12`, `12`},
		{key(long), `null`, `null`},
		{key(long), `x`, `error: "x" as BIGINT`},
		{key(stamp), `2026-01-05 14:30:00`, `"2026-01-05 14:30:00"`},
		{key(types.DateType), `"2026-01-05"`, `"2026-01-05"`},
		{format.KeyCodec(pair).(presenter), `{"at":null,"id":3}`, `{"id":3,"at":null}`},
		{format.KeyCodec(pair).(presenter), `{"ID":3,"at":null}`, `error: with the fields id, at`},
		{format.KeyCodec(types.RowOf()).(presenter), ``, `{}`},
		{format.RowCodec(pair).(presenter), `{"id":3,"at":"2026-01-05 14:30:00.5"}`, `{"id":3,"at":"2026-01-05 14:30:00.5"}`},
		{format.RowCodec(pair).(presenter), `null`, `error: not a JSON object`},
		{format.Identities.(presenter), `00ff`, `"00ff"`},
	} {
		encoded, err := c.Parse(c.typed)
		var got json.RawMessage
		if err == nil {
			got, err = c.Present(encoded)
		}
		if err != nil {
			got = []byte("error: " + err.Error())
		}
		if !agrees(string(got), c.want) {
			t.Errorf("%s gave %s, want %s", c.typed, got, c.want)
		}
	}
}

func TestARowIsCopiedAndChecked(t *testing.T) {
	row := types.RowOf(field("s", text))
	want := row.Layout.Pack(types.Value{S: "abc"})
	src := []byte(want)
	got, err := format.RowCodec(row).Decode(src)
	clear(src)
	if got != want || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := format.RowCodec(row).Decode([]byte(want[:len(want)-1])); err == nil {
		t.Error("a row that is cut short was taken")
	}
}

func TestAnEncodingHasTypesButNotTheColumnsNames(t *testing.T) {
	of := func(f types.Field) encoding.Name { return encoding.Of(format.RowCodec(types.RowOf(f))) }
	if stored := of(field("a", long)); !of(field("b", long)).Writes(stored) || of(field("a", money)).Reads(stored) {
		t.Errorf("the encoding is %v", stored)
	}
}
