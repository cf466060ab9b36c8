package spelling

import (
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
)

func TestAKeyIsCheckedAsItsHomeSpellsIt(t *testing.T) {
	plain, quoted := codec.String, codec.JSON[string]()
	for _, c := range []struct {
		topic, home  codec.Codec[string]
		asRead, want string
	}{
		{plain, plain, `a`, `a`},
		{plain, quoted, `a`, `"a"`},
		{quoted, plain, `"a"`, `a`},
		{quoted, quoted, ` "\u0061"`, `"a"`},
	} {
		key, home := "a", &plan.Home{Keys: []plan.Codec{plan.CodecOf(c.home)}}
		if got, err := Decoded(home, c.topic, &key)([]byte(c.asRead)); err != nil || string(got) != c.want {
			t.Errorf("%s is spelt %s (%v), want %s", c.asRead, got, err, c.want)
		}
	}
}
