package avro_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/codec/avro"
	"github.com/weirstream/weir/internal/wire/encoding"
)

const schema = `{"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}, {"name": "more", "type": ["null", {"type": "array", "items": "r"}], "default": null}]}`

type row[N any] struct {
	N    N         `avro:"n"`
	More *[]row[N] `avro:"more"`
}

func codecOf[T any](t *testing.T, schema string) codec.Codec[T] {
	c, err := avro.Codec[T](schema)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestAFieldThatTheSchemaLacksIsNamed(t *testing.T) {
	type wider struct {
		N     int32 `avro:"n"`
		Count int64
	}
	type outer struct {
		N    int32    `avro:"n"`
		More *[]wider `avro:"more"`
	}
	if got := encoding.Of(codecOf[outer](t, schema)).Loses(); !strings.Contains(got, "wider.Count") {
		t.Errorf("the loss is %q", got)
	}
	if got := encoding.Of(codecOf[row[int32]](t, schema)).Loses(); got != "" {
		t.Errorf("the loss is %q", got)
	}
}

func TestNoIntegerWrapsRound(t *testing.T) {
	ints := codecOf[row[int]](t, schema)
	if _, err := ints.Append(nil, row[int]{More: &[]row[int]{{N: 1 << 31}}}); !strings.Contains(fmt.Sprint(err), "2147483648") {
		t.Errorf("writing 2³¹ as an int gave %v", err)
	}
	if _, err := ints.Append(nil, row[int]{N: -1 << 31}); err != nil {
		t.Error(err)
	}
	// By Avro's specification, 0x80 0x02 is 128 and 0xFE 0x01 is 127. A last 0 is the null.
	small := codecOf[row[int8]](t, schema)
	if got, err := small.Decode([]byte{0, 2, 2, 0x80, 0x02, 0, 0}); !strings.Contains(fmt.Sprint(err), "128") {
		t.Errorf("reading 128 as an int8 gave %v, %v", got, err)
	}
	if got, err := small.Decode([]byte{0xFE, 0x01, 0}); got.N != 127 || err != nil {
		t.Error(got, err)
	}
}
