package kstore

import (
	"fmt"
	"iter"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/encoding"
)

var (
	errNoPrefixes = task.Stop("under the keys' codec, a key's bytes need not begin with its prefix's, so the scan would miss keys: " +
		"use codec.String or codec.Bytes, with kstore.MigrateFrom for the keys that are stored; or kstore.WithFirst, for pairs; or scan All")
	errNoFirst = task.Stop("the keys' codec is not one that codec.PairOf returned, so the scan would miss keys: " +
		"use that, with kstore.MigrateFrom for the keys that are stored, or scan All")
)

// Prefix scans the keys that begin with another. Their codec must be [codec.String] or
// [codec.Bytes], or have their name; any other stops the app.
func (s *Store[K, V]) Prefix(prefix K) iter.Seq2[K, V] {
	if encoding.Of(s.keys).Format != "bytes" {
		s.store.Fail(errNoPrefixes)
		return s.scan(state.Span{}, false)
	}
	encoded, ok := s.encode(nil, prefix)
	return s.scan(state.BeginningWith(encoded), ok)
}

// WithFirst scans the pairs whose first part is the one given. Their codec must be one
// that [codec.PairOf] returned; any other stops the app.
func WithFirst[A, B, V any](s *Store[codec.Pair[A, B], V], first A) iter.Seq2[codec.Pair[A, B], V] {
	pairs, ok := s.keys.(interface {
		AppendFirst(dst []byte, first A) ([]byte, error)
	})
	if !ok {
		s.store.Fail(errNoFirst)
		return s.scan(state.Span{}, false)
	}
	encoded, err := pairs.AppendFirst(nil, first)
	if err != nil {
		s.store.Fail(fmt.Errorf("encoding a key: %w", err))
	}
	return s.scan(state.BeginningWith(encoded), err == nil)
}
