package windows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

// An openWindow is one key's result so far. A closed window's is in the output, and
// no longer whole in the store.
type openWindow[A any] struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Value A     `json:"value"`
}

const maxQueriedWindows = 10_000

var (
	errManyWindows  = fmt.Errorf("the key has more than %d open windows: narrow from and to", maxQueriedWindows)
	errLargeWindows = fmt.Errorf("the key's open windows have more than %d bytes: narrow from and to", plan.MaxPartBytes)
)

// A search is for the windows of one key that start in [from, to).
type search struct {
	key       []byte
	from, to  int64
	watermark int64
	gathering plan.Gathering
	// unlimited is for a command, which has no answer to fit them in.
	unlimited bool
}

// hold waits until there is room for that much of the answer.
func (q search) hold(bytes int) error {
	if q.unlimited {
		return nil
	}
	if bytes > plan.MaxPartBytes {
		return errLargeWindows
	}
	return q.gathering(bytes)
}

// serve has a store answer for each key with its open windows.
func serve[K, V, A, SK, SV any](t *processor.Topology, a *aggregation[K, V, A], store *kstore.Definition[SK, SV], find func(*kstore.Store[SK, SV], search) iter.Seq2[openWindow[A], error]) {
	processor.Function(t, a.name, store, func(c processor.Call, s *kstore.Store[SK, SV]) (found []openWindow[json.RawMessage], err error) {
		encoded, keyErr := keyOf(c, a.keys)
		from, fromErr := processor.Arg(c, "from", processor.NoTime)
		to, toErr := processor.Arg(c, "to", int64(math.MaxInt64))
		if err = errors.Join(keyErr, fromErr, toErr); err != nil {
			return nil, err
		}
		clamp := func(time int64) int64 { return min(max(time, processor.NoTime), -processor.NoTime) }
		q, size := search{encoded, clamp(from), clamp(to), c.Watermark(), plan.GatheringOf(c), false}, 0
		for w, err := range find(s, q) {
			shown, unshown := json.Marshal(a.show(w.Value)) // once, as the value's own codec may be all that can read it back
			size += len(shown)
			if err := cmp.Or(err, unshown, q.hold(size)); err != nil {
				return nil, err
			}
			found = append(found, openWindow[json.RawMessage]{w.Start, w.End, shown})
			if len(found) > maxQueriedWindows {
				return nil, errManyWindows
			}
		}
		return found, nil
	}, func(_ processor.Call, parts [][]openWindow[json.RawMessage]) ([]openWindow[json.RawMessage], error) {
		return slices.SortedFunc(slices.Values(slices.Concat(parts...)), func(a, b openWindow[json.RawMessage]) int {
			return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
		}), nil
	})
	f := plan.GraphOf(t).Function(a.name)
	f.Keys, f.Windows = plan.CodecOf(a.keys), openWindowsOf(a, store, find)
}

// keyOf encodes the key that a call asks for.
func keyOf[K any](c processor.Call, keys codec.Codec[K]) ([]byte, error) {
	if presenter, is := keys.(plan.Presenter); is {
		text, _ := processor.Arg(c, "key", "") // a string is taken as it is
		return presenter.Parse(text)
	}
	key, err := processor.Arg(c, "key", *new(K))
	if err != nil {
		return nil, err
	}
	return keys.Append(nil, key)
}

func (a *aggregation[K, V, A]) findInPanes(store *kstore.Store[slot, stored[A]], q search) iter.Seq2[openWindow[A], error] {
	return func(yield func(openWindow[A], error) bool) {
		g, p := a.newGrid(), panes[A]{store, cellCodec(a.values)}
		open := g.firstOpen(q.watermark)
		if a.clock == processor.WallClock {
			open = firstOpenOnWall(p)
		}
		totals, err := a.totalsOf(p, q, span{max(open, g.lastStartingBy(q.from-1)+1), g.lastStartingBy(q.to - 1)})
		if err != nil {
			yield(openWindow[A]{}, err)
			return
		}
		for _, window := range slices.Sorted(maps.Keys(totals)) {
			if !yield(openWindow[A]{g.start(window), g.end(window), totals[window].value}, nil) {
				return
			}
			delete(totals, window)
		}
	}
}

// totalsOf steps from pane to pane, and adds a key's rows in each to its windows.
func (a *aggregation[K, V, A]) totalsOf(p panes[A], q search, wanted span) (totals map[int64]part[A], failure error) {
	totals, reduce, sizes := map[int64]part[A]{}, a.newReducer(), gauge[A]{windows: map[int64]reading{}, inMemory: a.accumulates}
	for next := (slot{window: wanted.first}); (q.unlimited || len(totals) <= maxQueriedWindows) && failure == nil; {
		at, _, found := first(p.Range(next, slot{area: byFirst, window: math.MinInt64}))
		if !found {
			break
		}
		next = slot{window: at.window, width: at.width + 1}
		pane := span{at.window - int64(at.width), at.window}
		for _, seg := range p.withPiles(nil, pane) {
			for r := range p.rows(seg, q.key, justAfter(q.key), true, &failure) {
				for window := max(pane.first, wanted.first); window <= min(pane.last, wanted.last); window++ {
					value, err := reduce.copy(r.value)
					if err != nil {
						return nil, err
					}
					total := totals[window]
					reduce.mergeParts(&total, part[A]{value, r.time, true})
					totals[window] = total
					if err := q.hold(sizes.after(window, total.value)); err != nil {
						return nil, err
					}
				}
			}
			if failure != nil {
				return nil, failure
			}
		}
	}
	return totals, failure
}

// A gauge follows the size of some totals as JSON. It measures each when its rows have
// doubled, which costs little beside the merges.
type gauge[A any] struct {
	windows map[int64]reading
	bytes   int
	// inMemory is for totals that their JSON says nothing of.
	inMemory bool
}

type reading struct{ rows, bytes int }

// after is told of each row that joins a total, and returns the size of them all.
func (g *gauge[A]) after(window int64, total A) int {
	r := g.windows[window]
	r.rows++
	if bits.OnesCount(uint(r.rows)) == 1 {
		shown, _ := json.Marshal(total) // the whole total reports its error
		size := len(shown)
		if g.inMemory {
			size = value.Footprint(new(total))
		}
		g.bytes += size - r.bytes
		r.bytes = size
	}
	g.windows[window] = r
	return g.bytes
}

func (a *aggregation[K, V, A]) findInSteps(r ruler) func(*kstore.Store[moment, step[A]], search) iter.Seq2[openWindow[A], error] {
	return func(store *kstore.Store[moment, step[A]], q search) iter.Seq2[openWindow[A], error] {
		return func(yield func(openWindow[A], error) bool) {
			key, reduce := string(q.key), a.newReducer()
			levels := r.possibleLevels() // only a step that has closed knows which it is in
			if _, _, found := first(store.Range(moment{key, math.MinInt64}, moment{key, 0})); !found {
				levels = 0
			}
			for at, s := range store.Range(moment{key, max(0, q.from, r.firstOpen(q.watermark))}, moment{key, q.to}) {
				if !s.isWindow {
					continue
				}
				total, err := reduce.mergeCopies(cellsOf(store, at, s.cell, levels))
				if (total.filled || err != nil) && !yield(openWindow[A]{at.time, at.time + r.size, total.value}, err) {
					return
				}
			}
		}
	}
}

func findInSessions[A any](wait int64) func(*kstore.Store[moment, sessionCell[A]], search) iter.Seq2[openWindow[A], error] {
	return func(store *kstore.Store[moment, sessionCell[A]], q search) iter.Seq2[openWindow[A], error] {
		return func(yield func(openWindow[A], error) bool) {
			for at, s := range store.Range(moment{string(q.key), max(q.from, q.watermark-wait)}, endOf(string(q.key))) {
				if q.from <= s.start && s.start < q.to && !yield(openWindow[A]{s.start, at.time, s.value}, nil) {
					return
				}
			}
		}
	}
}
