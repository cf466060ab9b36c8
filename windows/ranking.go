package windows

import (
	"cmp"
	"math"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/wire/encoding"
	"github.com/weirstream/weir/tables"
)

// A contest is one group in one window. The fields here and in a contender are exported,
// so that `dlq` can show them.
type contest struct {
	Group string // encoded
	// Due is the watermark at which the window is complete.
	Due, Start, End int64
}

func firstContest(group string, due int64) contest {
	return contest{group, due, math.MinInt64, math.MinInt64}
}

// contestCodec's bytes sort by a contest's fields in turn.
func contestCodec[G any](groups codec.Codec[G]) codec.Codec[contest] {
	return encoding.Attach(encoding.Compose("contest", encoding.Of(groups)), codec.Func(func(dst []byte, c contest) ([]byte, error) {
		return appendOrdered(appendOrdered(appendOrdered(appendSized(dst, c.Group), c.Due), c.Start), c.End), nil
	}, func(src []byte) (contest, error) {
		group, rest, err := readSized(src)
		if err != nil || len(rest) != 3*8 {
			return contest{}, errMalformed
		}
		return contest{string(group), ordered(rest), ordered(rest[8:]), ordered(rest[16:])}, nil
	}))
}

// A contender is a result, encoded. Those that compare equal are the same result, so no
// ranking depends on which came first.
type contender struct{ Rank, Key, Value string }

func (c contender) compare(other contender) int {
	return cmp.Or(cmp.Compare(c.Rank, other.Rank), cmp.Compare(c.Key, other.Key), cmp.Compare(c.Value, other.Value))
}

// A ranking is in order.
type ranking []contender

// with returns the first n of two rankings. It may change the receiver.
func (r ranking) with(others ranking, n int) ranking {
	for _, c := range others {
		if len(r) == n && c.compare(r[n-1]) >= 0 {
			break
		}
		place, _ := slices.BinarySearchFunc(r, c, contender.compare)
		r = slices.Insert(r[:min(len(r), n-1)], place, c)
	}
	return r
}

func appendRanking(dst []byte, r ranking) ([]byte, error) {
	for _, c := range r {
		dst = appendSized(appendSized(appendSized(dst, c.Rank), c.Key), c.Value)
	}
	return dst, nil
}

func decodeRanking(src []byte) (r ranking, err error) {
	for len(src) > 0 {
		var fields [3][]byte
		for i := range fields {
			if fields[i], src, err = readSized(src); err != nil {
				return nil, err
			}
		}
		r = append(r, contender{string(fields[0]), string(fields[1]), string(fields[2])})
	}
	return r, nil
}

// A rowsCodec turns results into contenders and back. As a codec it is for a dead letter.
type rowsCodec[K, V any] struct {
	keys   codec.Codec[K]
	values codec.Codec[V]
}

func (c rowsCodec[K, V]) contender(key K, value V, by []tables.Order[K, V]) (_ contender, err error) {
	all := make([]byte, 0, 64)
	for _, order := range by {
		if all, err = order.Append(all, key, value); err != nil {
			return contender{}, err
		}
	}
	keyStart := len(all)
	if all, err = c.keys.Append(all, key); err != nil {
		return contender{}, err
	}
	valueStart := len(all)
	if all, err = c.values.Append(all, value); err != nil {
		return contender{}, err
	}
	text := string(all)
	return contender{text[:keyStart], text[keyStart:valueStart], text[valueStart:]}, nil
}

func (c rowsCodec[K, V]) of(r ranking) ([]tables.Row[K, V], error) {
	rows := make([]tables.Row[K, V], len(r))
	for i, entry := range r {
		key, keyErr := c.keys.Decode([]byte(entry.Key))
		value, err := c.values.Decode([]byte(entry.Value))
		if err = cmp.Or(keyErr, err); err != nil {
			return nil, err
		}
		rows[i] = tables.Row[K, V]{Key: key, Value: value}
	}
	return rows, nil
}

func (c rowsCodec[K, V]) rankings() codec.Codec[ranking] {
	return encoding.Attach(c.Encoding(), codec.Func(appendRanking, decodeRanking))
}

func (c rowsCodec[K, V]) Encoding() encoding.Name {
	return encoding.Compose("ranking", encoding.Of(c.keys), encoding.Of(c.values))
}

func (c rowsCodec[K, V]) Append(dst []byte, rows []tables.Row[K, V]) (_ []byte, err error) {
	r := make(ranking, len(rows))
	for i, row := range rows {
		if r[i], err = c.contender(row.Key, row.Value, nil); err != nil {
			return nil, err
		}
	}
	return appendRanking(dst, r)
}

func (c rowsCodec[K, V]) Decode(src []byte) ([]tables.Row[K, V], error) {
	r, err := decodeRanking(src)
	if err != nil {
		return nil, err
	}
	return c.of(r)
}
