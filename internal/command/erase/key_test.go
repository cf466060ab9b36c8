package erase

import (
	"errors"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
)

func TestAKeyThatWouldBeReadAsAnotherIsRefused(t *testing.T) {
	type account struct {
		Tenant string `json:"tenant"`
		ID     int64  `json:"id"`
	}
	accounts, numbers := plan.CodecOf(codec.JSON[account]()), plan.CodecOf(codec.Int64)
	for _, c := range []struct {
		keys     plan.Codec
		text     string
		mistyped bool
	}{
		{accounts, `{ "id": 9007199254740993, "tenant": "a" }`, false},
		{accounts, `{"tenant":"a","idd":1}`, true},
		{accounts, `{"tenant":"a"}`, true},
		{accounts, `{tenant:a,id:1}`, true},
		{accounts, `null`, true},
		{numbers, `null`, true},
		{numbers, `-5`, false},
		{plan.CodecOf(codec.String), `null`, false},
		{plan.CodecOf(codec.String), `{a}`, false},
		{plan.CodecOf(codec.Bytes), `{"a": 1}`, false},
	} {
		if _, err := encode(c.keys, c.text); errors.Is(err, errMistyped) != c.mistyped || !c.mistyped && err != nil {
			t.Errorf("%s: got %v", c.text, err)
		}
	}
}
