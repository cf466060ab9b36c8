package codec_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/codec"
)

func TestJSONIsThatOfTheStandardLibrary(t *testing.T) {
	for seed := range uint64(2000) {
		agreesWithTheStandardLibrary(t, seed, nil)
	}
}

func FuzzJSON(f *testing.F) {
	for seed := range uint64(16) {
		f.Add(seed, []byte(`{"F0":[1,"a"],"f1":{"1":null}}`))
	}
	f.Fuzz(func(t *testing.T, seed uint64, text []byte) {
		agreesWithTheStandardLibrary(t, seed, text)
		agreesWithTheRelease(t, seed)
	})
}

// agreesWithTheStandardLibrary draws a type, and writes and reads its values in both ways.
// It also reads one text that may be anything.
func agreesWithTheStandardLibrary(t *testing.T, seed uint64, stray []byte) {
	d := newDice(seed, false)
	typ := d.typ(3)
	c := codec.ReflectedJSON(typ)
	for range 3 {
		v := d.value(typ, 4)
		want, wantErr := json.Marshal(v.Addr().Interface())
		got, err := c.Append([]byte("e-0,"), v)
		if string(got) != "e-0,"+string(want) || fmt.Sprintf("%T %[1]v", err) != fmt.Sprintf("%T %[1]v", wantErr) {
			t.Fatalf("seed %d, %v:\n got %s, %v\nwant %s, %v", seed, typ, got, err, want, wantErr)
		}
		if err != nil {
			continue
		}
		for _, text := range [][]byte{want, d.garble(want), d.garble(want), d.garble(want)} {
			readsAsTheStandardLibrary(t, seed, typ, c, text)
		}
	}
	readsAsTheStandardLibrary(t, seed, typ, c, stray)
}

func readsAsTheStandardLibrary(t *testing.T, seed uint64, typ reflect.Type, c codec.Codec[reflect.Value], text []byte) {
	want := reflect.New(typ)
	wantErr := json.Unmarshal(text, want.Interface())
	src := bytes.Clone(text)
	got, err := c.Decode(src)
	clear(src)
	switch {
	case isGuarded(err):
	case wantErr != nil && json.Valid(text) && mayBeRespelled(typ, text):
	case fmt.Sprint(err) != fmt.Sprint(wantErr), err == nil && !reflect.DeepEqual(got.Interface(), want.Elem().Interface()):
		t.Fatalf("seed %d, %v, %s:\n got %+v, %v\nwant %+v, %v", seed, typ, text, got, err, want.Elem(), wantErr)
	}
}

func isGuarded(err error) bool {
	return containsAny(fmt.Sprint(err), "would be rounded", "half of a character", "is not valid UTF-8", "nests more than")
}

var quotedDuration = regexp.MustCompile(`[0-9.][nuµμm]?[smh]\\?"|"[+-]?0\\?"|\\u00[2-7b]`)

// mayBeRespelled finds what the release read and encoding/json does not.
func mayBeRespelled(t reflect.Type, text []byte) bool {
	name := t.String()
	return containsAny(name, "Duration", "tree", "Base") && quotedDuration.Match(text) ||
		containsAny(name, "toLevel", "struct { time.Time }", "map[codec_test.grade]", "map[codec_test.suit]", `Counts "json`) ||
		strings.Contains(name, ",string") && containsAny(name, "level", "grade", "suit", "shout", "fussy", "intPointer")
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

func TestJSONFollowsTags(t *testing.T) {
	type job struct {
		Wait  time.Duration `json:"wait"`
		Since time.Time     `json:"since,omitzero"`
		Tries *int          `json:"tries,string"`
	}
	got := roundTrip(t, codec.JSON[job](), job{Wait: 1500 * time.Millisecond})
	if want := `{"wait":1500000000,"tries":null}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONFailsAsTheStandardLibraryDoes(t *testing.T) {
	var unsupported *json.UnsupportedValueError
	if _, err := codec.JSON[[]float64]().Append(nil, []float64{math.NaN()}); !errors.As(err, &unsupported) {
		t.Errorf("a NaN gave %v", err)
	}
	var marshaler *json.MarshalerError
	if _, err := codec.JSON[time.Time]().Append(nil, time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)); !errors.As(err, &marshaler) {
		t.Errorf("the year 10000 gave %v", err)
	}
}

func TestJSONRefusesCycles(t *testing.T) {
	ring, entries, elements, box := &tree{}, map[string]any{}, []any{nil}, new(any)
	ring.Next, entries["a"], entries["b"], elements[0], *box = ring, entries, entries, elements, box
	for _, c := range []codec.Codec[any]{codec.JSON[any](), released(codec.JSON[any]())} {
		for i, v := range []any{*ring, entries, elements, box} {
			if _, err := c.Append(nil, v); !containsAny(fmt.Sprint(err), "nests", "cycle") {
				t.Errorf("cycle %d gave %v", i, err)
			}
		}
	}
}

type (
	flatOrder struct {
		ID    string  `json:"id"`
		User  string  `json:"user"`
		Cents int64   `json:"cents"`
		Price float64 `json:"price"`
		Paid  bool    `json:"paid"`
		At    int64   `json:"at"`
	}
	nestedOrder struct {
		ID    string      `json:"id"`
		At    time.Time   `json:"at"`
		Tags  []string    `json:"tags"`
		Items []flatOrder `json:"items"`
	}
	mappedOrder struct {
		Counts map[string]int64
		Labels map[string]string
	}
)

func BenchmarkJSON(b *testing.B) {
	flat := flatOrder{"order-123456", "alice@example.com", 12345, 19.99, true, 1767225600000}
	benchmarkJSON(b, "flat", flat)
	benchmarkJSON(b, "nested", nestedOrder{"basket-1", time.Unix(1767225600, 0).UTC(), []string{"a", "bb", "ccc"}, []flatOrder{flat, flat, flat}})
	benchmarkJSON(b, "maps", mappedOrder{map[string]int64{"a": 1, "bb": 22, "ccc": 333, "dddd": 4444, "e": 5}, map[string]string{"k": "v", "host": "example", "zone": "eu"}})
	benchmarkJSON[any](b, "any", map[string]any{"id": "order-123456", "cents": 12345.0, "tags": []any{"a", true}})
}

func benchmarkJSON[T any](b *testing.B, shape string, v T) {
	c := codec.JSON[T]()
	text, err := c.Append(nil, v)
	b.Run(shape+"/write", func(b *testing.B) {
		for b.Loop() && err == nil {
			text, err = c.Append(text[:0], v)
		}
	})
	b.Run(shape+"/read", func(b *testing.B) {
		for b.Loop() && err == nil {
			_, err = c.Decode(text)
		}
	})
	if err != nil {
		b.Fatal(err)
	}
}
