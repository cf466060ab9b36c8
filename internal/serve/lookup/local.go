// Package lookup answers queries on committed state. Each partition is read by the
// instance that runs its task, unless the caller accepts a standby, and the answer is whole
// or is an error.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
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
	// OfCopies asks for what is on the instance's disk, whoever runs the tasks.
	OfCopies bool `json:",omitempty"`

	staleness *Staleness // the caller's
}

// Answer writes what the instance's own partitions have, for another instance.
func (r *Router) Answer(ctx context.Context, q Question, w io.Writer) error {
	held := r.Room.spools.New()
	defer held.Close()
	parts, err := r.read(ctx, q, held)
	if err != nil {
		return err
	}
	return writeParts(w, parts, q.Function != "")
}

// read reads the instance's own partitions into a spool.
func (r *Router) read(ctx context.Context, q Question, into *spool.File) ([]part, error) {
	store, function := r.Graph.Store(q.Store), r.Graph.Function(q.Function)
	if store == nil || q.Function != "" && (function == nil || function.Store != q.Store) {
		return nil, api.Unavailable("it runs a version of the app with no such store or function")
	}
	if len(q.Partitions) > int(store.Partitions()) {
		return nil, api.Errorf(http.StatusBadRequest, "the store has only %d partitions", store.Partitions())
	}
	parts := make([]part, len(q.Partitions))
	for i, partition := range q.Partitions {
		parts[i] = newPart(into, partition)
		view, err := r.view(ctx, store, q.OfCopies && function == nil, &parts[i])
		if err != nil {
			return nil, api.Unavailable("%v", err)
		}
		if function != nil {
			err = r.runOn(ctx, view, function, q.Args, &parts[i])
		} else {
			// Pebble holds a block, which has at least one whole entry, and may be inflating the next.
			err = r.Room.reads.holding(ctx, 2*largestEntry(store), func() error { return scan(view, &q, pageBytes/int(store.Partitions()), &parts[i]) })
		}
		closeErr := errors.Join(view.Close(), ctx.Err())
		if closeErr != nil && api.StatusOf(err) != http.StatusServiceUnavailable {
			return nil, api.Unavailable("partition %d could not be read to the end: %v", partition, closeErr)
		}
		if err != nil {
			return nil, err
		}
		if function != nil && into.Size() > max(r.Room.larger.size, api.MaxAnswerBytes) { // the asker may have more room than this
			return nil, r.tooLarge(function)
		}
	}
	return parts, nil
}

// view opens what a part is to be read from.
func (r *Router) view(ctx context.Context, store *plan.Store, ofCopy bool, p *part) (engine.View, error) {
	if !ofCopy {
		return r.Engine.View(ctx, store, p.partition)
	}
	view, lag, err := r.Engine.ViewCopy(ctx, store, p.partition)
	p.lag = &lag
	return view, err
}

// scan fills a part. If that has more, the page will end where the part does, so the
// question is narrowed for the partitions that follow.
func scan(view engine.View, q *Question, room int, p *part) error {
	var (
		last      []byte
		unwritten error
	)
	err := view.Scan(state.Span{From: q.Span.From, To: q.Span.To}, func(key, value []byte) bool {
		p.more = p.entries >= min(q.Limit, MaxEntries) || room < 0
		if !p.more {
			last, room, unwritten = append(last[:0], key...), room-len(key)-len(value), p.add(key, value)
		}
		return !p.more && unwritten == nil
	})
	if p.more {
		q.Span.To = after(last)
	}
	return cmp.Or(err, unwritten)
}
