package windows

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/value"
	"github.com/weirstream/weir/processor"
)

func pausedStore(name string) string { return name + "-paused" }

// A pauser keeps the record that an operator has paused at, and how far it had come.
type pauser[K, V any] struct {
	*task.Pauser
	records entryCodec[K, V]
}

// A bookmark is where an operator goes on with a record. The zero bookmark is its start.
type bookmark struct {
	begun      bool
	time, turn int64
	flag       bool // the operator's own
}

func openPauser[K, V any](c *processor.Context, name string, keys codec.Codec[K], values codec.Codec[V], resume func(processor.Record[K, V], bookmark) error) pauser[K, V] {
	records := entryCodec[K, V]{keys, values}
	return pauser[K, V]{records: records, Pauser: task.OpOf(c).Pauser(pausedStore(name), func(rest []byte) error {
		var (
			from        bookmark
			begun, flag int64
		)
		rest, err := readVarints(rest, &begun, &from.time, &from.turn, &flag)
		if err != nil {
			return err
		}
		e, err := records.Decode(rest)
		if err != nil {
			return err
		}
		from.begun, from.flag = begun != 0, flag != 0
		return resume(e.Record, from)
	})}
}

// pausing returns the resources of an aggregate with the one that lets it pause, if it can:
// a fold has no codec for its records.
func (a *aggregation[K, V, A]) pausing(wanted bool, uses []processor.Resource) []processor.Resource {
	if !wanted || a.inputs == nil {
		return uses
	}
	return append(uses, plan.Pausing(pausedStore(a.name), true))
}

func (a *aggregation[K, V, A]) openPauser(c *processor.Context, resume func(processor.Record[paneKey[K], V], bookmark) error) (p pauser[paneKey[K], V]) {
	if slices.ContainsFunc(task.OpOf(c).Node().Stores, func(s *plan.Store) bool { return s.Kind == plan.Paused }) {
		p = openPauser(c, a.name, &paneKeyCodec[K]{a.keys}, a.inputs, resume)
	}
	return p
}

func (p pauser[K, V]) leave(r processor.Record[K, V], from bookmark) error {
	rest, err := p.records.Append(appendVarints(nil, bit(from.begun), from.time, from.turn, bit(from.flag)), entry[K, V]{Record: r})
	if err == nil {
		p.Leave(rest)
	}
	return err
}

// eitherCodec writes a byte that is 1 for a right value, and the value.
func eitherCodec[L, R any](lefts codec.Codec[L], rights codec.Codec[R]) codec.Codec[processor.Either[L, R]] {
	lefts, rights = value.Audited(lefts), value.Audited(rights)
	return codec.Func(func(dst []byte, e processor.Either[L, R]) ([]byte, error) {
		if e.IsRight {
			return rights.Append(append(dst, 1), e.Right)
		}
		return lefts.Append(append(dst, 0), e.Left)
	}, func(src []byte) (e processor.Either[L, R], err error) {
		switch {
		case len(src) == 0:
			err = errMalformed
		case src[0] == 1:
			e.IsRight = true
			e.Right, err = rights.Decode(src[1:])
		default:
			e.Left, err = lefts.Decode(src[1:])
		}
		return e, err
	})
}
