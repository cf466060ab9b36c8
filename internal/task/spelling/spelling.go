// Package spelling finds the homes of typed keys, which must first be written as their
// plan.Home hashes them.
package spelling

import (
	"errors"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/retryable"
)

// A speller writes keys as a plan.Home hashes them.
type speller[K any] struct {
	codecs []codec.Codec[K]
	buffer []byte
}

// newSpeller falls back on a topic's own codec, where the home's keys are of another type.
func newSpeller[K any](home *plan.Home, own codec.Codec[K]) *speller[K] {
	s := &speller[K]{buffer: []byte{}}
	if _, same := home.Keys[0].Typed.(codec.Codec[K]); !same {
		s.codecs = append(s.codecs, own)
	}
	for _, c := range home.Keys {
		if typed, same := c.Typed.(codec.Codec[K]); same {
			s.codecs = append(s.codecs, typed)
		}
	}
	return s
}

// spell returns bytes that are valid until the next call. An input's codec need not be able
// to encode, and if no other can, the key stays as it was read.
func (s *speller[K]) spell(key K, asRead []byte) ([]byte, error) {
	for _, c := range s.codecs {
		switch spelt, err := tryAppend(c, s.buffer[:0], key); {
		case err == nil:
			s.buffer = spelt
			return spelt, nil
		case errors.As(err, new(retryable.Error)):
			return nil, err
		}
	}
	return asRead, nil
}

// Spell writes one key.
func Spell[K any](home *plan.Home, keys codec.Codec[K], key K, asRead []byte) ([]byte, error) {
	return newSpeller(home, keys).spell(key, asRead)
}

var errCannotEncode = errors.New("the codec panicked")

func tryAppend[K any](c codec.Codec[K], dst []byte, key K) (_ []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errCannotEncode
		}
	}()
	return c.Append(dst, key)
}

// Decoded is a task.Source's Spell, for the key that it last decoded.
func Decoded[K any](home *plan.Home, keys codec.Codec[K], key *K) func([]byte) ([]byte, error) {
	s := newSpeller(home, keys)
	if isVerbatim(keys) && isVerbatim(s.codecs[0]) {
		return func(asRead []byte) ([]byte, error) { return asRead, nil }
	}
	return func(asRead []byte) ([]byte, error) { return s.spell(*key, asRead) }
}

// isVerbatim reports whether a codec's values are their bytes.
func isVerbatim[K any](c codec.Codec[K]) bool {
	typed := plan.CodecOf(c).Typed
	return typed == codec.String || typed == codec.Bytes
}

// AsRead is an input's plan.Topic.Spell.
func AsRead[K any](topic *plan.Topic, keys codec.Codec[K]) func([]byte) ([]byte, error) {
	return func(asRead []byte) (_ []byte, err error) {
		defer func() {
			if value := recover(); value != nil {
				err = task.Recovered(value)
			}
		}()
		key, err := keys.Decode(asRead)
		if err != nil {
			return nil, err
		}
		return Spell(topic.Home, keys, key, asRead)
	}
}

// HomeFinder returns the function that says where a record of the operator's topic goes,
// given its key and how the topic has that. A null key stays with its task's number.
func HomeFinder[K any](op *task.Op, keys codec.Codec[K]) func(key K, encoded []byte) int32 {
	topic := op.Node().Topic
	home := topic.Home
	if home == nil || home.Width != topic.Partitions {
		return func(_ K, encoded []byte) int32 { return PartitionOf(op, encoded) }
	}
	s := newSpeller(home, keys)
	spelt := IsOwn(topic)
	return func(key K, encoded []byte) int32 {
		if encoded == nil {
			return op.Partition() % home.Width
		}
		if !spelt {
			var err error
			encoded, err = s.spell(key, encoded)
			op.Fail(err)
		}
		return home.Of(encoded)
	}
}

// IsOwn reports whether a repartition's bytes are those that its home hashes.
func IsOwn(t *plan.Topic) bool {
	return t.Role == plan.Repartition && t.Carries == nil && len(t.Home.Topics) == 1
}

// PartitionOf returns where the topic's own partitioner puts a key.
func PartitionOf(op *task.Op, key []byte) int32 {
	topic := op.Node().Topic
	if key == nil {
		return op.Partition() % topic.Partitions
	}
	return partition.Of(topic.Partitioner, key, topic.Partitions)
}
