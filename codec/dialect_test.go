package codec_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	segmentio "github.com/segmentio/encoding/json"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
)

// released holds a codec to the dialect of release 1687e09, as a manifest would.
func released[T any](c codec.Codec[T]) codec.Codec[T] {
	if dialects := encoding.Of(c).Dialects; dialects != nil {
		dialect, _ := dialects.Released(nil)
		dialects.Keep(dialect)
	}
	return c
}

func wasStoredAs[T any](t *testing.T, v T, stored string) {
	t.Helper()
	if got, err := codec.JSON[T]().Decode([]byte(stored)); err != nil || !reflect.DeepEqual(got, v) {
		t.Errorf("%s opens as %+v, %v", stored, got, err)
	}
	if got := roundTrip(t, released(codec.JSON[T]()), v); string(got) != stored {
		t.Errorf("the key %s is sought as %s", stored, got)
	}
}

func TestTheBytesOfTheRelease(t *testing.T) {
	const wait = 1500 * time.Millisecond
	type waits struct {
		Plain   time.Duration
		Pointer *time.Duration
		Quoted  time.Duration `json:"q,string"`
		List    []time.Duration
		Keyed   map[time.Duration][1]time.Duration
		Large   uint64
	}
	wasStoredAs(t, wait, `"1.5s"`)
	wasStoredAs(t, waits{wait, new(-time.Microsecond), time.Hour, []time.Duration{0}, map[time.Duration][1]time.Duration{wait: {1}}, 1<<64 - 1},
		`{"Plain":"1.5s","Pointer":"-1µs","q":"\"1h0m0s\"","List":["0s"],"Keyed":{"\"1.5s\"":["1ns"]},"Large":18446744073709551615}`)
	type tags struct {
		Name   string        `json:"a&b"`
		Zero   int           `json:",omitzero"`
		Nil    *int          `json:",string"`
		Level  level         `json:",string"`
		Named  intPointer    `json:",string"`
		Counts `json:"it's"` //nolint:staticcheck // a name that encoding/json refuses
	}
	wasStoredAs(t, tags{Name: "<AT&T>", Level: 1, Named: new(2), Counts: Counts{3, 4}},
		`{"a&b":"<AT&T>","Zero":0,"Nil":"null","Level":"\"<1>\"","Named":"2","Counts":{"N":3,"M":4}}`)
	wasStoredAs(t, map[grade]grade{1: 2}, `{"[ 1 ]":[ 2 ]}`)
	wasStoredAs(t, map[suit]suit{1: 2}, `{"<1>":2}`)
	wasStoredAs(t, map[shout]int{"a": 1}, `{"a!":1}`)
	wasStoredAs(t, json.RawMessage(`{ "a": "<" }`), `{ "a": "<" }`)
}

func TestOldSpellingsExcuseNothingElse(t *testing.T) {
	type job struct {
		Wait   time.Duration
		Quoted time.Duration `json:",string"`
		N      int64
		Extra  any
	}
	c := codec.JSON[job]()
	if got, err := c.Decode([]byte(`{"Gone": ["2s"], "wait": "1m", "Extra": "1s"}`)); err != nil || got != (job{Wait: time.Minute, Extra: "1s"}) {
		t.Errorf("a type that has gained and lost fields gave %+v, %v", got, err)
	}
	refuses(t, c, `{"Wait":"soon"}`, "job.Wait")
	refuses(t, c, `{"Wait":1.5}`, "job.Wait")
	refuses(t, c, `{"Quoted":1}`, ",string")
	refuses(t, c, `{"Wait":"1s","N":"1s"}`, "N: json: cannot unmarshal string")
	refuses(t, c, `{"Wait":"1s","N":25000000000000000000}`, "N: json: cannot unmarshal number")
	refuses(t, c, `{"Wait":"1s","Extra":9007199254740993}`, "rounded")
	refuses(t, c, `{"Wait":"1s"} 1`, "after top-level value")
}

func TestOneDialectIsKept(t *testing.T) {
	c := codec.JSON[string]()
	d := encoding.Of(c).Dialects
	if own, _ := d.Own(); own != "encoding/json" || d.Family() != "json" {
		t.Errorf("a new codec writes %s of %s", own, d.Family())
	}
	if !d.Keep("1687e09") || !encoding.Of(c).Dialects.Keep("1687e09") || d.Keep("encoding/json") {
		t.Error("the first dialect is not the only one that is kept")
	}
	if own, _ := d.Own(); own != "1687e09" || string(roundTrip(t, c, "&")) != `"&"` {
		t.Errorf("the codec writes %s", own)
	}
	later := codec.JSON[string]()
	encoding.Of(later).Dialects.Keep("a later one")
	if key, err := later.Append(nil, "a"); err == nil {
		t.Errorf("wrote %s in a dialect that is not known", key)
	}
	type plain struct {
		Counts
		On   bool `json:"on,omitempty"`
		At   time.Time
		List []*float64
	}
	if encoding.Of(codec.JSON[plain]()).Dialects != nil {
		t.Error("a type with one spelling has dialects")
	}
}

func TestWhatTheReleaseStoredIsFoundAndOpens(t *testing.T) {
	for seed := range uint64(2000) {
		agreesWithTheRelease(t, seed)
	}
}

// agreesWithTheRelease compares with the calls that the release made.
func agreesWithTheRelease(t *testing.T, seed uint64) {
	d := newDice(seed, true)
	typ := d.typ(3)
	values, keys := codec.ReflectedJSON(typ), released(codec.ReflectedJSON(typ))
	for range 3 {
		v := d.value(typ, 4)
		stored, err := segmentio.Append(nil, v.Addr().Interface(), segmentio.SortMapKeys)
		if err != nil {
			continue
		}
		if key, err := keys.Append(nil, v); err != nil || !bytes.Equal(key, stored) {
			t.Fatalf("seed %d, %v: the key %s is sought as %s, %v", seed, typ, stored, key, err)
		}
		want := reflect.New(typ)
		if _, err := segmentio.Parse(stored, want.Interface(), 0); err != nil {
			continue
		}
		got, err := values.Decode(stored)
		if err != nil || !reflect.DeepEqual(got.Interface(), want.Elem().Interface()) && !reflect.DeepEqual(got.Interface(), v.Interface()) {
			t.Fatalf("seed %d, %v, %s:\n got %+v, %v\nwant %+v", seed, typ, stored, got, err, want.Elem())
		}
	}
}
