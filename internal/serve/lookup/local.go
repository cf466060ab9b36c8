// Package lookup answers queries on committed state. Each partition is read by the
// instance that runs its task, and the answer is whole or is an error.
package lookup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"runtime/debug"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/state"
)

const (
	// MaxEntries and pageBytes bound a page, over all its partitions.
	MaxEntries = 10_000
	pageBytes  = 8 << 20
)

// A Question is for some partitions of a store: a span of their entries, or else their
// parts of a function.
type Question struct {
	Store      string
	Partitions []int32
	Span       state.Span
	Limit      int
	Function   string
	Args       map[string]string
}

// A Part is one partition's answer.
type Part struct {
	Entries []Entry
	// More means that the span may have entries after these.
	More   bool
	Result json.RawMessage `json:",omitempty"`
}

// An Entry is encoded as its store has it.
type Entry struct {
	Key, Value []byte
	Partition  int32
}

// Answer reads the instance's own partitions.
func (r *Router) Answer(ctx context.Context, q Question) ([]Part, error) {
	store, function := r.Graph.Store(q.Store), r.Graph.Function(q.Function)
	if store == nil || q.Function != "" && (function == nil || function.Store != q.Store) {
		return nil, api.Unavailable("it runs a version of the app with no such store or function")
	}
	if len(q.Partitions) > int(store.Partitions()) {
		return nil, api.Errorf(http.StatusBadRequest, "the store has only %d partitions", store.Partitions())
	}
	parts := make([]Part, len(q.Partitions))
	for i, partition := range q.Partitions {
		view, err := r.Engine.View(ctx, store, partition)
		if err != nil {
			return nil, api.Unavailable("%v", err)
		}
		if function != nil {
			parts[i].Result, err = r.runOn(view, function, q.Args)
		} else {
			parts[i], err = scan(view, q, pageBytes/int(store.Partitions()))
		}
		if closeErr := errors.Join(view.Close(), ctx.Err()); closeErr != nil {
			return nil, api.Unavailable("partition %d could not be read to the end: %v", partition, closeErr)
		}
		if err != nil {
			return nil, err
		}
	}
	return parts, nil
}

func scan(view engine.View, q Question, room int) (part Part, err error) {
	err = view.Scan(state.Span{From: q.Span.From, To: q.Span.To}, func(key, value []byte) bool {
		if part.More = len(part.Entries) >= min(q.Limit, MaxEntries) || room < 0; !part.More {
			part.Entries = append(part.Entries, Entry{append([]byte{}, key...), append([]byte{}, value...), view.Partition})
			room -= len(key) + len(value)
		}
		return !part.More
	})
	return part, err
}

func (r *Router) runOn(view engine.View, f *plan.Function, args map[string]string) (json.RawMessage, error) {
	var failure error
	opened := state.NewStore(view.Copy, &state.Owner{Fail: func(err error) { failure = err }})
	opened.ReadOnly = true
	result, err := r.guard(f, func() (json.RawMessage, error) {
		return f.Each(args, view.Watermark, state.Stores(func(string) *state.Store { return opened }))
	})
	if failure != nil {
		return nil, failure
	}
	return result, err
}

// guard runs the user's code.
func (r *Router) guard(f *plan.Function, run func() (json.RawMessage, error)) (result json.RawMessage, err error) {
	defer func() {
		if p := recover(); p != nil {
			r.Log.Error("a function panicked", "function", f.Name, "panic", p, "stack", string(debug.Stack()))
			err = api.Errorf(http.StatusInternalServerError, "the function %s panicked: %v", f.Name, p)
		}
	}()
	switch result, err = run(); {
	case err != nil:
		return nil, api.Errorf(http.StatusBadRequest, "%v", err)
	case len(result) > pageBytes:
		return nil, api.Errorf(http.StatusBadRequest, "the function %s gave %d bytes, and may give %d", f.Name, len(result), pageBytes)
	}
	return result, nil
}

func after(key []byte) []byte { return append(bytes.Clone(key), 0) }
