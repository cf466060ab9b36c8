package fastjson_test

import (
	"encoding/json"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/weirstream/weir/codec/internal/fastjson"
)

type embedded struct{ K bool }

type record struct {
	embedded
	Text    string    `json:"s"`
	Maybe   *string   `json:"p,omitempty"`
	Small   int8      `json:"i"`
	Large   uint64    `json:"u"`
	Quoted  int64     `json:"q,string"`
	Single  float32   `json:"f"`
	Double  float64   `json:"d"`
	At      time.Time `json:"at"`
	Until   *time.Time
	Addr    netip.Addr      `json:"addr"`
	Raw     json.RawMessage `json:"raw"`
	Bytes   []byte          `json:"b"`
	Pair    [2]int          `json:"pair"`
	List    []record        `json:"list"`
	Counts  map[int]int     `json:"m"`
	Any     any             `json:"any"`
	Skipped int             `json:"-"`
}

func readsAsTheStandardLibraryOrDeclines(t rapid.TB, text string) (read bool) {
	var got, want record
	into := reflect.ValueOf(&got).Elem()
	if !utf8.ValidString(text) || fastjson.TooDeep([]byte(text)) || !fastjson.For(into.Type()).Read([]byte(text), into) {
		return false
	}
	if err := json.Unmarshal([]byte(text), &want); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%q was read as %+v, and not as %+v (%v)", text, got, want, err)
	}
	return true
}

var plain = []string{
	`{"s":"café au lait, with ] and }","p":"","i":-128,"u":18446744073709551615,"f":0.1,"d":-0.25e-7,"K":true}`,
	" {\"d\": 3, \"S\" : \"x\", \"other\": [null, {\"a\": 1E+2}], \"k\": false, \"Skipped\": 1}\r\n",
	`{"at":"2026-03-02T09:00:00Z","Until":"2026-03-02T09:00:00Z","addr":"127.0.0.1","raw":null,"q":"-7","b":"AP8=","pair":[1, 2]}`,
	`{"\u0073":"\"\\\/\b\f\n\r\t\u003c\uD83D\ude00","list":[{},{"list":[]}],"m":{"-1":2},"any":{"a":[1,"b",null,true]}}`,
}

func TestPlainObjectsAreRead(t *testing.T) {
	for _, text := range plain {
		if !readsAsTheStandardLibraryOrDeclines(t, text) {
			t.Errorf("%s was declined", text)
		}
	}
}

func TestNothingIsReadOtherwiseThanByTheStandardLibrary(t *testing.T) {
	keys := rapid.SampledFrom(strings.Fields(`"s" "S" "ſ" "\u0073" "p" "i" "u" "q" "f" "d" "K" "at" "addr" "raw" "b" "pair" "list" "m" "any" "-" "other" "" s`))
	values := rapid.OneOf(
		rapid.SampledFrom(strings.Fields(`true false null tru [] {} "::1" "2026-03-02T09:00:00Z" 128 -0 25000000000000000000 1e3 1e999
			[1] [1,2] [1,2,3] [1,] [{"i":1}] [{"u":1}] {"1":1} {"+2":null} {"1":1,} "1" "01" "null" "AP8=" "\ud83d" "\ude00\ud83d" "\u12g4"`)),
		rapid.StringMatching(`-?[0-9]{0,3}\.?[0-9]{0,2}([eE][+-]?[0-9]?)?`),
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
