package task

import (
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// One timer may close a window for thousands of keys, and a result that fails downstream
// must not take the others with it. If it has had no effect, it becomes a letter on the
// spot. Otherwise the timer is undone and fired again, and this time that result is
// passed over for a letter. If the failure showed only in a flush, the next try flushes
// after each result, to find it. Such a letter holds the result itself, and comes back
// just behind the operator, whose state has moved on by then.

// A suspect is a timer that has failed, and what is known of why.
type suspect struct {
	id        string
	failed    map[int]error // by the result's number
	flushEach bool
}

// narrow reports whether firing the timer again could blame less than all of it.
func (s *suspect) narrow(failed *step) bool {
	if !s.is(failed.timers) {
		*s = suspect{id: failed.timers.firingID(), failed: map[int]error{}}
	}
	switch {
	case failed.passing > 0 && s.failed[failed.passing] == nil:
		s.failed[failed.passing] = failed.failure
	case failed.passing == 0 && failed.flushing && failed.results > 0 && !s.flushEach:
		s.flushEach = true
	default:
		return false
	}
	return true
}

func (s *suspect) is(timers *Timers) bool { return s.id != "" && s.id == timers.firingID() }

// Firing reports whether the step is one of the operator's own timers.
func (op *Op) Firing() bool {
	timers := op.task.step.timers
	return timers != nil && timers.op == op
}

// PassResult passes on one record that a timer emits. Encode is called only if it fails,
// and gives nil if bytes cannot hold the record: then all of the timer has failed.
func (op *Op) PassResult(output string, pass func(), encode func() *record.Raw) {
	t, s := op.task, &op.task.step
	if s.failure != nil {
		return
	}
	s.results++
	s.passing = s.results
	suspected, effects := t.recovery.suspect.is(s.timers), s.effects
	if suspected {
		s.failure = t.recovery.suspect.failed[s.passing]
	}
	if s.failure == nil {
		pass()
		if suspected && t.recovery.suspect.flushEach {
			t.prepareBelow(op)
		}
	}
	if cause := s.failure; cause != nil && s.effects == effects && !Fatal(cause) && !mayPass(cause) {
		s.failure = nil
		if !op.rejectResult(output, encode(), cause) {
			s.failure = cause
		}
	}
	if s.failure == nil {
		s.passing = 0
	}
}

func (op *Op) rejectResult(output string, result *record.Raw, cause error) bool {
	t := op.task
	l := t.step.timers.Letter()
	l.Step = plan.Entry{Kind: plan.ResultEntry, Name: t.step.timers.store, Output: output}.String()
	if result != nil {
		l.Raw = *result
		l.Offset = letter.NoOffset
	}
	if result == nil && t.env.Policy.OnError != config.SkipOnError || !t.rule(&l).goesOn() {
		return false
	}
	t.reject(&l, cause)
	return true
}

// prepareBelow is Task.prepare for what lies downstream of an operator.
func (t *Task) prepareBelow(op *Op) {
	below := func(other *Op) bool { return other != op && op.node.Reaches(other.node) }
	t.step.effects++
	t.operators.flush(&t.step, below)
	for _, store := range t.work.stores.own {
		if t.step.failure == nil && !slices.Contains(op.node.Stores, store.changelog.Backs) {
			t.step.fail(store.Prepare())
		}
	}
}

// OnResult sets what takes back the results of one of the operator's outputs.
func (op *Op) OnResult(output string, take func(*letter.Letter)) {
	for _, store := range op.node.Stores {
		if store.Kind == plan.Timers || store.Kind == plan.Ticks {
			op.OnResend(plan.Entry{Kind: plan.ResultEntry, Name: store.Name, Output: output}, take)
		}
	}
}

// ResultCodecs is a resource by which an operator of Weir's own encodes its main results.
type ResultCodecs[K, V any] struct {
	*plan.Declaration
	Keys   codec.Codec[K]
	Values codec.Codec[V]
}

// Results returns that resource.
func Results[K, V any](keys codec.Codec[K], values codec.Codec[V]) *ResultCodecs[K, V] {
	return &ResultCodecs[K, V]{plan.Declare(func(_ *plan.Graph, n *plan.Node) {
		n.ResultKeys, n.ResultValues = plan.CodecOf(keys), plan.CodecOf(values)
	}), keys, values}
}
