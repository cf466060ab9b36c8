package task

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// One timer may close a window for thousands of keys, and one record may match as many in a
// join. A result that fails downstream must not take the others with it. If it has had no
// effect, it becomes a letter on the spot. Otherwise the step is undone and done again, and
// this time that result is passed over for a letter. If the failure showed only in a flush,
// the next try flushes after each result, to find it. Such a letter holds the result itself,
// and comes back just behind the operator, whose state has moved on by then.
//
// A step's results are numbered as they begin, whichever operators give them. One may lead
// to others, as a join's does in a second join, and then the innermost is blamed.

// A suspect is a step that has failed, and what is known of why.
type suspect struct {
	id        stepID
	failed    map[int]error // by the result's number; nil if there is no suspect
	flushEach bool
}

// A stepID is the same for a step after a rollback.
type stepID struct {
	read MessageID
	key  string // it and the time tell apart the steps that no record has led to
	time int64
}

func (t *Task) stepID() stepID {
	l := t.asRead()
	return stepID{MessageID{l.Topic, l.Partition, l.Offset, l.Index}, string(l.Key), l.Time}
}

func (t *Task) stepIsSuspect() bool {
	return t.recovery.suspect.failed != nil && t.recovery.suspect.id == t.stepID()
}

// narrow reports whether doing the step again could blame less than all of it.
func (t *Task) narrow(failed *step) bool {
	if failed.results == 0 {
		return false
	}
	s := &t.recovery.suspect
	if !t.stepIsSuspect() {
		*s = suspect{id: t.stepID(), failed: map[int]error{}}
	}
	switch {
	case failed.passing > 0 && s.failed[failed.passing] == nil:
		// What it led to will not come again, so those numbers will be other results'.
		maps.DeleteFunc(s.failed, func(n int, _ error) bool { return n > failed.passing })
		s.failed[failed.passing] = failed.failure
	case failed.passing == 0 && failed.flushing && !s.flushEach:
		clear(s.failed) // a flush may give results too, and so change the numbers
		s.flushEach = true
	default:
		return false
	}
	return true
}

// Firing reports whether the step is one of the operator's own timers.
func (op *Op) Firing() bool {
	timers := op.task.step.timers
	return timers != nil && timers.op == op
}

// PassResult passes on one record that a timer or a join emits. Encode is called only if it
// fails, and gives nil if bytes cannot hold the record: then all of the step has failed.
func (op *Op) PassResult(output string, pass func(), encode func() *record.Raw) {
	t, s := op.task, &op.task.step
	if s.failure != nil {
		return
	}
	outer, effects, written := s.passing, s.effects, t.work.stores.Meter.Bytes
	s.results++
	s.passing = s.results
	// A result that comes early has the whole limit, wherever the last pause fell. After
	// that only the step can be over it.
	early := written <= 2*portionBytes
	if early {
		s.excused = max(written, 0)
	}
	if t.stepIsSuspect() {
		op.passAgain(pass)
	} else {
		pass()
	}
	if cause := s.failure; cause != nil && s.effects == effects && !Fatal(cause) && !mayPass(cause) {
		s.failure = nil
		if !op.rejectResult(output, encode(), cause) {
			s.failure = cause
		}
	}
	if s.failure == nil || !early && errors.Is(s.failure, errTooLarge) {
		s.passing = outer
	}
}

// passAgain passes on a result of the suspect, unless that is known to fail.
func (op *Op) passAgain(pass func()) {
	t, s := op.task, &op.task.step
	s.failure = t.recovery.suspect.failed[s.passing]
	if s.failure != nil {
		return
	}
	s.guard(pass) // or each result that panics would cost one more try of them all
	if t.recovery.suspect.flushEach && s.failure == nil {
		t.prepareBelow(op)
	}
}

func (op *Op) rejectResult(output string, result *record.Raw, cause error) bool {
	t := op.task
	var l letter.Letter
	if result == nil && op.Firing() {
		l = t.step.timers.Letter()
	} else {
		l = t.letterFrom(op.resultStore(), *cmp.Or(result, new(record.Raw)))
	}
	l.Step = plan.Entry{Kind: plan.ResultEntry, Name: op.resultStore(), Output: output}.String()
	if result == nil && t.env.Policy.OnError != config.SkipOnError {
		return false
	}
	ruled := t.rule(&l)
	if ruled.goesOn() {
		t.reject(&l, cause)
	}
	t.step.stop = ruled.stop
	return ruled.goesOn()
}

// resultStore returns the store by whose name the result in hand would come back.
func (op *Op) resultStore() string {
	switch {
	case op.Firing():
		return op.task.step.timers.store
	case op.node.Keeps != nil:
		return op.node.Keeps.Name
	}
	return op.time.timers[0].store // a join's pairs come back as its unmatched records do
}

// prepareBelow is Task.prepare for what lies downstream of an operator. It and those above
// it are in the middle of their work.
func (t *Task) prepareBelow(op *Op) {
	below := func(other *Op) bool { return other != op && op.node.Reaches(other.node) }
	t.step.effects++
	t.operators.flush(&t.step, below)
	for _, store := range t.work.stores.own {
		uses := func(user *Op) bool { return slices.Contains(user.node.Stores, store.changelog.Backs) }
		if t.step.failure == nil && !uses(op) && slices.ContainsFunc(t.operators.open, func(other *Op) bool { return uses(other) && below(other) }) {
			t.step.fail(store.Prepare())
		}
	}
}

// OnResult sets what takes back the results of one of the operator's outputs.
func (op *Op) OnResult(output string, take func(*letter.Letter)) {
	for _, store := range op.node.Stores {
		if op.node.NamesResults(store) {
			op.OnResend(plan.Entry{Kind: plan.ResultEntry, Name: store.Name, Output: output}, take)
		}
	}
}

// ResultCodecs is a resource by which an operator of Weir's own encodes its main results.
type ResultCodecs[K, V any] struct {
	*plan.Declaration
	Keys   codec.Codec[K]
	Values codec.Codec[V]
	// OfRecords has a record's results fail alone too, and not only a timer's.
	OfRecords bool
}

// Results returns that resource.
func Results[K, V any](keys codec.Codec[K], values codec.Codec[V]) *ResultCodecs[K, V] {
	return declareResults(keys, values, false)
}

func declareResults[K, V any](keys codec.Codec[K], values codec.Codec[V], pairs bool) *ResultCodecs[K, V] {
	return &ResultCodecs[K, V]{plan.Declare(func(_ *plan.Graph, n *plan.Node) {
		n.ResultKeys, n.ResultValues, n.Pairs = plan.CodecOf(keys), plan.CodecOf(values), pairs
	}), keys, values, pairs}
}

// SeparateResults is Results for an operator with timers whose results do not replace each
// other, so that any one may come later than the rest of its record's.
func SeparateResults[K, V any](keys codec.Codec[K], values codec.Codec[V]) *ResultCodecs[K, V] {
	return declareResults(keys, values, true)
}
