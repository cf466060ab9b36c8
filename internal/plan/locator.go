package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/task/retryable"
)

// A Locator says where a store has a key, if that is a record's. Whether all its keys are is
// for the manifest to say. Any goroutine may use it.
type Locator struct {
	// spell turns a key, as the store encodes it, into the bytes that are hashed.
	spell func(key []byte) ([]byte, error)
	rules func() partition.Rules
	width int32
}

// Locator returns that of a store in a sized graph, or nil if nothing says where its keys belong.
func (g *Graph) Locator(s *Store) *Locator {
	keys := g.askedKeys(s)
	if keys.speller == nil {
		return nil
	}
	if t := s.ownRepartition(); t != nil {
		return &Locator{asItIs, func() partition.Rules { return partition.Only(t.Partitioner) }, t.Partitions}
	}
	if len(s.origins) == 0 || s.origins[0].Home == nil {
		return nil
	}
	home := s.origins[0].Home
	if spell := keys.speller(home.Keys); spell != nil {
		return &Locator{spell, home.Rules, home.Width}
	}
	return nil
}

// askedKeys returns the codec of the keys that a query names, or none if they cannot be records'.
func (g *Graph) askedKeys(s *Store) Codec {
	switch f := g.Function(s.Name); {
	case s.Stage == nil, s.Split == ByTask:
	case s.Kind == Windows && f != nil:
		return f.Keys
	case s.Kind != Values && s.Kind != Rows, s.Split != ByKey && s.Split != ByOwnKey:
	case s.Owners != nil && s.Owners.At == ByKey:
		return s.Owners.Keys
	default:
		return s.Keys
	}
	return Codec{}
}

// ownRepartition returns the one by which a windowed aggregate brings its keys together. That
// groups by the encoded key, and has no Home, as its records' keys have a window too.
func (s *Store) ownRepartition() *Topic {
	return find(s.Stage.Inputs, func(t *Topic) bool { return s.Kind == Windows && t.Name == s.Name && t.Grouping != "" })
}

// Homes returns a key's partition by each rule that is left, or nil if it cannot be spelt. The
// rules here may be more than the manifest has by now, so the first alone would not do.
func (l *Locator) Homes(key []byte) (homes []int32) {
	spelt, err := l.spell(key)
	for rules := l.rules(); err == nil && rules != 0; rules &^= partition.Only(rules.First()) {
		homes = append(homes, partition.Of(rules.First(), spelt, l.width))
	}
	slices.Sort(homes)
	return slices.Compact(homes)
}

// IsHome reports whether a key belongs in a partition by every rule that is left.
func (l *Locator) IsHome(key []byte, in int32) bool {
	spelt, err := l.spell(key)
	rules := l.rules()
	return err == nil && rules.Placing(spelt, in, l.width) == rules
}

// KeepsKeysHome reports whether the topology alone proves that a store has each key at its
// home: an operator of Weir's is all that writes it, by the keys that its records were placed
// by. A processor's promise to keep keys is no proof.
func (s *Store) KeepsKeysHome() bool {
	writers := slices.DeleteFunc(slices.Clone(s.Stage.Nodes), func(n *Node) bool { return n.LooksUp || n.Follower || !slices.Contains(n.Stores, s) })
	if s.Split == ByOwnKey || len(writers) != 1 {
		return false
	}
	return !slices.ContainsFunc(Reach(writers[0].Parents, func(n *Node) []*Node { return n.Parents }), func(n *Node) bool {
		if n.Kind == Source {
			return !s.Follows(n.Topic) && n.Topic != s.ownRepartition()
		}
		return n.Rekeys || n.Expands && n.Revisions == GivesEvents && !n.Declares && !n.Folds
	})
}

func asItIs(key []byte) ([]byte, error) { return key, nil }

// ErrUnspelt is for a key that none of a home's codecs can encode. A task hashes that as it was read.
var ErrUnspelt = errors.New("no codec can encode the key")

// spellerOf is a Codec's speller. Like a task, it goes by the first of a home's codecs that can
// encode a key.
func spellerOf[K any](own codec.Codec[K]) func(home []Codec) func([]byte) ([]byte, error) {
	return func(home []Codec) func([]byte) ([]byte, error) {
		switch first, sameType := home[0].Typed.(codec.Codec[K]); {
		case !sameType:
			return nil
		case reflect.ValueOf(first).Comparable() && first == own:
			return asItIs
		}
		return func(stored []byte) ([]byte, error) {
			key, err := attempt(func() (K, error) { return own.Decode(stored) })
			if err != nil {
				return nil, err
			}
			for _, c := range home {
				if typed, sameType := c.Typed.(codec.Codec[K]); sameType {
					spelt, err := attempt(func() ([]byte, error) { return typed.Append([]byte{}, key) })
					if err == nil || errors.As(err, new(retryable.Error)) {
						return spelt, err
					}
				}
			}
			return nil, ErrUnspelt
		}
	}
}

// attempt takes a codec's panic for a failure, as an input's need not be able to encode.
func attempt[T any](code func() (T, error)) (_ T, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the codec panicked: %v", value)
		}
	}()
	return code()
}
