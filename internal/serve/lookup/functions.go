package lookup

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"runtime/debug"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/state"
)

// Call runs a function on every partition that may have a part, and merges those. The result
// must not be kept once use has returned.
func (r *Router) Call(ctx context.Context, f *plan.Function, args map[string]string, use func(json.RawMessage) error) error {
	store := r.Graph.Store(f.Store)
	merge := func(parts []part) error {
		var size int64
		for _, p := range parts {
			size += p.size()
		}
		if size > r.Room.larger.size {
			return r.tooLarge(f)
		}
		return r.poolFor(size).holding(ctx, size, func() error { return r.mergeResults(f, args, parts, use) })
	}
	q := Question{Store: f.Store, Partitions: partitionsOf(store), Function: f.Name, Args: args}
	if text, given := args["key"]; given && f.Keys.Parse != nil {
		key, err := f.Keys.Parse(text)
		if err != nil {
			return api.Errorf(http.StatusBadRequest, "key: %v", err)
		}
		return r.askAbout(ctx, store, key, q, merge)
	}
	return r.ask(ctx, store, q, merge)
}

// poolFor returns the pool for a step on that much of a function's JSON.
func (r *Router) poolFor(size int64) pool {
	if size > smallPart {
		return r.Room.larger
	}
	return r.Room.calls
}

func (r *Router) tooLarge(f *plan.Function) error {
	return api.Errorf(http.StatusBadRequest, "the parts of the function %s are merged in memory, and have more than %d bytes together: ask for less, or raise --memory", f.Name, r.Room.larger.size)
}

func (r *Router) mergeResults(f *plan.Function, args map[string]string, parts []part, use func(json.RawMessage) error) (err error) {
	results := make([]json.RawMessage, len(parts))
	for i, p := range parts {
		if results[i], err = p.read(p.start, p.size()); err != nil {
			return err
		}
	}
	result, err := r.guard(f, func() (json.RawMessage, error) { return f.Merge(args, results) })
	if err != nil {
		return err
	}
	return use(result)
}

func (r *Router) runOn(ctx context.Context, view engine.View, f *plan.Function, args map[string]string, p *part) error {
	var (
		failure error
		release func() // of the larger reservation, once there is one
	)
	gathering := func(bytes int) error {
		if bytes > smallPart && release == nil && failure == nil {
			release, failure = r.Room.larger.reserve(ctx, plan.MaxPartBytes)
		}
		return failure
	}
	defer func() {
		if release != nil {
			release()
		}
	}()
	// The larger is taken second by all, so that no two wait for each other.
	return r.Room.calls.holding(ctx, smallPart, func() error {
		if small, _ := r.small.Load(f); small != true && gathering(plan.MaxPartBytes) != nil {
			return failure
		}
		opened := state.NewStore(view.Copy, &state.Owner{Fail: func(err error) { failure = err }})
		opened.ReadOnly, opened.Uncached = true, true
		result, err := r.guard(f, func() (json.RawMessage, error) {
			return f.Each(args, view.Watermark, state.Stores(func(string) *state.Store { return opened }), gathering)
		})
		if len(result) > smallPart {
			r.small.Store(f, false)
		} else if err == nil {
			r.small.LoadOrStore(f, true)
		}
		if err = cmp.Or(failure, err); err != nil {
			return err
		}
		return p.write(result)
	})
}

// guard runs the user's code. It returns a result that is too large, with an error.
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
	case len(result) > plan.MaxPartBytes:
		return result, api.Errorf(http.StatusBadRequest, "the function %s gave %d bytes, and may give %d", f.Name, len(result), plan.MaxPartBytes)
	}
	return result, nil
}
