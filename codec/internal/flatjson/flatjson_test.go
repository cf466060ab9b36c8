package flatjson_test

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec/internal/flatjson"
)

type flat struct {
	Text    string  `json:"s"`
	Maybe   *string `json:"p,omitempty"`
	Small   int8    `json:"i"`
	Large   uint64  `json:"u"`
	Single  float32 `json:"f"`
	Double  float64 `json:"d"`
	K       bool
	At      time.Time       `json:"at"`
	Addr    netip.Addr      `json:"addr"`
	Raw     json.RawMessage `json:"raw"`
	Skipped int             `json:"-"`
}

func readsAsTheStandardLibraryOrDeclines(t rapid.TB, text string) (read bool) {
	var got, want flat
	if !utf8.ValidString(text) || !flatjson.Bind(&got).Decode([]byte(text)) {
		return false
	}
	if err := json.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q was read as %+v, and not as %+v (%v)", text, got, want, err)
	}
	return true
}

var plain = []string{
	`{"s":"café au lait, with ] and }","p":"","i":-128,"u":18446744073709551615,"f":0.1,"d":-0.25,"K":true}`,
	" {\"d\": 3, \"S\" : \"x\", \"other\": null, \"k\": false, \"Skipped\": 1}\r\n",
	`{"at":"2026-03-02T09:00:00Z","addr":"127.0.0.1","raw":null}`,
}

func TestPlainObjectsAreRead(t *testing.T) {
	for _, text := range plain {
		if !readsAsTheStandardLibraryOrDeclines(t, text) {
			t.Errorf("%s was declined", text)
		}
	}
}

func TestNothingIsReadOtherwiseThanByTheStandardLibrary(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields(`"s" "S" "ſ" "\u0073" "p" "i" "u" "f" "d" "K" "at" "addr" "raw" "-" "other" "" s`))
	values := rapid.OneOf(
		rapid.SampledFrom(strings.Fields(`true false null tru [] {} "::1" "2026-03-02T09:00:00Z" 128 -0 25000000000000000000 1e3 1e999`)),
		rapid.StringMatching(`-?[0-9]{0,3}\.?[0-9]{0,2}`),
		rapid.StringMatching(`"[a#!é\]]{0,18}[\\"\x00\x1f]?n?"`),
	)
	gaps := rapid.SampledFrom([]string{"", "", "", "", "", " ", "\n", ",", "\x00"})
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			var members []string
			for range rapid.IntRange(0, 3).Draw(t, "members") {
				members = append(members, keys.Draw(t, "key")+gaps.Draw(t, "gap")+":"+values.Draw(t, "value"))
			}
			readsAsTheStandardLibraryOrDeclines(t, "{"+strings.Join(members, ",")+gaps.Draw(t, "gap")+"}"+gaps.Draw(t, "gap"))
		}
	})
}

func FuzzDecode(f *testing.F) {
	for _, text := range plain {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { readsAsTheStandardLibraryOrDeclines(t, text) })
}

func TestSubtleTypesAreLeftAlone(t *testing.T) {
	type loop *loop
	type quoted struct {
		N int `json:"n,string"`
	}
	for i, d := range []*flatjson.Decoder{
		flatjson.Bind(new(int)), flatjson.Bind(new(time.Time)), flatjson.Bind(new(quoted)), flatjson.Bind(new(struct{ flat })),
		flatjson.Bind(new(struct{ ID, Id int })), flatjson.Bind(new(struct{ N json.Number })), flatjson.Bind(new(struct{ N []int })),
		flatjson.Bind(new(struct{ N loop })), flatjson.Bind(new(struct{ N struct{ time.Time } })),
	} {
		if d != nil {
			t.Errorf("type %d was bound", i)
		}
	}
}
