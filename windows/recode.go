package windows

import (
	"cmp"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
)

// A migration converts the totals in an aggregate's store. They are read as cells of bytes.

type converter = func(recordKey, value []byte) ([]byte, error)

func recoderOf(s shape) plan.Recoder {
	switch s.kind {
	case session:
		return recoding(sessionCodec(codec.Bytes), func(s *sessionCell[[]byte]) *cell[[]byte] { return &s.cell })
	case sliding:
		return recoding(stepCodec(codec.Bytes), func(s *step[[]byte]) *cell[[]byte] { return &s.cell })
	default:
		return recodeSlot
	}
}

// recoding is for a store whose keys are moments.
func recoding[T any](values codec.Codec[T], cellIn func(*T) *cell[[]byte]) plan.Recoder {
	return func(key, value []byte, convert converter) ([]byte, error) {
		at, keyErr := momentCodec{}.Decode(key)
		decoded, err := values.Decode(value)
		if err = cmp.Or(keyErr, err); err != nil {
			return nil, err
		}
		if err := convertCell(cellIn(&decoded), []byte(at.key), convert); err != nil {
			return nil, err
		}
		return values.Append(nil, decoded)
	}
}

func convertCell(c *cell[[]byte], key []byte, convert converter) (err error) {
	if c.filled {
		c.value, err = convert(key, c.value)
	}
	return err
}

func recodeSlot(key, value []byte, convert converter) ([]byte, error) {
	values := storedCodec(codec.Bytes)
	at, keyErr := slotCodec{}.Decode(key)
	s, err := values.Decode(value)
	switch err = cmp.Or(keyErr, err); {
	case err != nil:
	case s.packed == nil:
		err = convertCell(&s.cell, at.key, convert)
	case at.level >= firstPile:
		*s.packed, err = recodeChunk(*s.packed, convert)
	}
	if err != nil {
		return nil, err
	}
	return values.Append(nil, s)
}

func recodeChunk(chunk []byte, convert converter) (recoded []byte, _ error) {
	cells := cellCodec(codec.Bytes)
	for len(chunk) > 0 {
		key, afterKey, keyErr := readSized(chunk)
		encoded, rest, sizeErr := readSized(afterKey)
		c, err := cells.Decode(encoded)
		if err = cmp.Or(keyErr, sizeErr, err); err != nil {
			return nil, err
		}
		if err := convertCell(&c, key, convert); err != nil {
			return nil, err
		}
		encoded, _ = cells.Append(nil, c) // bytes cannot fail
		chunk, recoded = rest, appendSized(appendSized(recoded, key), encoded)
	}
	return recoded, nil
}
