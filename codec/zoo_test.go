package codec_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/netip"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// The types that reflect cannot make: those with names, methods or recursion.

// A level has text.
type level int8

func (l level) MarshalText() ([]byte, error) { return fmt.Appendf(nil, "<%d>", l), nil }

func (l *level) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(strings.Trim(string(text), "<>"), 10, 8)
	*l = level(n)
	return err
}

// A grade has JSON with spaces.
type grade uint8

func (g grade) MarshalJSON() ([]byte, error) { return fmt.Appendf(nil, "[ %d ]", g), nil }

func (g *grade) UnmarshalJSON(text []byte) error {
	var held [1]int
	err := json.Unmarshal(text, &held)
	*g = grade(held[0])
	return err
}

// A suit has both, and they differ.
type suit int8

func (s suit) MarshalJSON() ([]byte, error)     { return json.Marshal(int8(s)) }
func (s *suit) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, (*int8)(s)) }
func (s suit) MarshalText() ([]byte, error)     { return level(s).MarshalText() }
func (s *suit) UnmarshalText(text []byte) error { return (*level)(s).UnmarshalText(text) }

// A shout is a string with text.
type shout string

func (s shout) MarshalText() ([]byte, error) { return []byte(s + "!"), nil }

func (s *shout) UnmarshalText(text []byte) error {
	*s = shout(strings.TrimSuffix(string(text), "!"))
	return nil
}

type (
	pointerJSON struct{ N int }
	pointerText struct{ N int8 }
	fussy       bool
	evenIsZero  int
	oddIsZero   struct{ N int }
)

func (p *pointerJSON) MarshalJSON() ([]byte, error)    { return json.Marshal(p.N) }
func (p *pointerJSON) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &p.N) }
func (p *pointerText) MarshalText() ([]byte, error)    { return level(p.N).MarshalText() }
func (p *pointerText) UnmarshalText(text []byte) error { return (*level)(&p.N).UnmarshalText(text) }
func (n evenIsZero) IsZero() bool                      { return n%2 == 0 }
func (o *oddIsZero) IsZero() bool                      { return o.N%2 != 0 }

func (f fussy) MarshalJSON() ([]byte, error) {
	if f {
		return nil, errors.New("not today")
	}
	return []byte("false"), nil
}

type (
	word       string
	octet      byte
	octets     []octet
	span       time.Duration
	intPointer *int
	toLevel    *level
	nest       []nest
	tree       struct {
		Wait time.Duration    `json:"wait,omitempty"`
		Kids []tree           `json:"kids,omitzero"`
		Next *tree            `json:"next"`
		Refs map[string]*tree `json:",omitempty"`
	}
	Base struct {
		ID   int
		Wait time.Duration
	}
	Counts struct{ N, M int }
	Twin   struct{ ID int }
	Tagged struct {
		Other int `json:"ID"`
	}
	Deep   struct{ Twin }
	hidden struct{ H int }
	Ring   struct{ Link *link }
	link   struct {
		Ring
		N int
	}
)

func typesOf(samples ...any) (types []reflect.Type) {
	for _, sample := range samples {
		types = append(types, reflect.TypeOf(sample))
	}
	return types
}

var (
	scalarTypes = typesOf(false, 0, int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0), uintptr(0),
		float32(0), 0.0, "", time.Second, time.Time{}, []byte{})
	keyTypes = typesOf("", "", word(""), 0, int8(0), uint64(0), time.Second, time.Time{}, level(0), grade(0), suit(0), shout(""), netip.Addr{})

	// The release could store these.
	storableTypes = append(typesOf(level(0), grade(0), suit(0), shout(""), pointerJSON{}, pointerText{}, evenIsZero(0), oddIsZero{}, word(""), octets{},
		span(0), intPointer(nil), toLevel(nil), tree{}, Ring{}, json.Number(""), json.RawMessage{}, netip.Addr{}, big.Int{}, struct{ time.Time }{},
		struct{ Base }{}, struct{ *Base }{}, struct{ Counts }{}, struct{ hidden }{},
		struct {
			hidden `json:"h"`
			Base   `json:"base,omitempty"`
		}{},
		struct {
			Counts `json:"it's"` //nolint:staticcheck // a name that encoding/json refuses
		}{},
	), reflect.TypeFor[any]())

	// It lost parts of these, or failed.
	lossyTypes = append(typesOf(fussy(false), nest{}, complex64(0), map[float64]int{}, struct{ *hidden }{}, struct{ word }{},
		struct {
			Base
			Twin
		}{},
		struct {
			Twin
			*Tagged
		}{},
		struct {
			Deep
			Base
		}{},
		struct {
			Base
			ID string
		}{},
	), reflect.TypeFor[fmt.Stringer](), reflect.TypeFor[json.Marshaler]())
)
