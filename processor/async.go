package processor

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/task/async"
	"github.com/weirstream/weir/internal/task/spelling"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// An AsyncStep describes a step of slow calls, for [Async].
type AsyncStep[K, V any] struct {
	// Name is that of the store of pending records, and Keys and Values are its codecs.
	Name   string
	Keys   codec.Codec[K]
	Values codec.Codec[V]
	// MaxPending is how many records one task may have waiting or in flight before
	// its partition is paused. The default is 256.
	MaxPending int
	// Timeout ends an attempt, and counts as its failure. The default is 30 seconds.
	Timeout time.Duration
	// Attempts is how often a record is tried before the error policy applies. The
	// default, 16, lasts through an outage of a minute.
	Attempts int
}

// Async is [MapValues] for a slow function, such as a call to another service.
// Calls run in goroutines, many at once, but one at a time and in order for each
// key. Records with a null key have no order. A tombstone keeps its place, and is
// passed on with no call. If a later step needs it, results go on in the order that their
// records came, whatever their keys.
//
// A call that fails is made again at once, and then with backoff; see [Retry] and
// [Permanent] for the errors that are tried without limit or only once. Pending
// records survive a crash, and hold the watermark back. Each result is passed on
// exactly once, but the call itself may be repeated: [CallID] can make it idempotent.
//
// The context ends at the timeout, and when the task is closed. A [Lookup] spares calls
// that would ask the same again.
func Async[K, V, V2 any](s Stream[K, V], step AsyncStep[K, V], call func(ctx context.Context, key K, value V) (V2, error)) Stream[K, V2] {
	pending := serde[K, V]{step.Keys, step.Values}
	config := async.Config[V2]{
		Store: step.Name, MaxPending: cmp.Or(step.MaxPending, 256), Attempts: cmp.Or(step.Attempts, 16), Timeout: cmp.Or(step.Timeout, 30*time.Second),
	}
	results := transform(s, "async "+step.Name, s.placement, func(op *task.Op, next Emit[K, V2]) Emit[K, V] {
		config := config // tasks open at once
		config.CheckHome = homeChecker(op, s.origins, step.Keys)
		config.Call = func(ctx context.Context, r *async.Record) (result V2, err error) {
			var own Record[K, V] // decoded for each attempt, which may then change it
			if err := pending.decode(&r.Raw, &own); err != nil {
				return result, Permanent(err)
			}
			return call(op.WithLookups(context.WithValue(ctx, callKey{}, r)), own.Key, own.Value)
		}
		calls := async.Open(op, config, func(r *record.Raw, result V2) {
			out := Record[K, V2]{Value: result, Time: r.Time, Headers: r.Headers, NullKey: r.Key == nil, NullValue: r.Value == nil}
			if !out.NullKey {
				var err error
				out.Key, err = step.Keys.Decode(r.Key)
				op.Fail(err)
			}
			op.Out++
			if !op.Failed() {
				next(out)
			}
		})
		e := encoder[K, V]{serde: pending.audited(), op: op}
		return func(r Record[K, V]) {
			op.In++
			if raw := e.encode(&r); raw != nil {
				calls.Add(raw)
			}
		}
	})
	pending.check(s.topology, "the asynchronous step", step.Name)
	if step.MaxPending < 0 || step.Attempts < 0 || step.Timeout < 0 {
		s.topology.graph().Refuse("the asynchronous step %q has a negative MaxPending, Attempts or Timeout: zero gives the default", step.Name)
	}
	store := s.topology.graph().UseStore(results.node, step.Name, plan.Declare(nil))
	store.Kind, store.Split, store.Settings = plan.Calls, plan.ByCall, "pending calls"
	store.Keys, store.Values = plan.CodecOf(step.Keys), plan.CodecOf(step.Values)
	if s.Partitioned() {
		store.Dealing.Origins = s.origins
	}
	return results
}

// homeChecker is for the calls and letters of a version that had no keyed state behind the
// step, and so made its calls wherever their records lay.
func homeChecker[K any](op *task.Op, origins []*plan.Topic, keys codec.Codec[K]) func([]byte) error {
	origin := op.Node().FollowedBelow(origins)
	return func(encoded []byte) error {
		if origin == nil || encoded == nil {
			return nil
		}
		key, err := keys.Decode(encoded)
		if err == nil {
			encoded, err = spelling.Spell(origin.Home, keys, key, encoded)
		}
		if err != nil {
			return err
		}
		return op.CheckHome(origin, encoded)
	}
}

type callKey struct{}

// CallID returns, given the context of an [Async] call, an ID that no other call has:
// that of the input record, with another Index for each further call that it leads to.
// It is the same for every attempt, after a crash, and when a dead letter is resent.
// A record that a timer or an aggregate emitted has none.
func CallID(ctx context.Context) (id MessageID, ok bool) {
	r, ok := ctx.Value(callKey{}).(*async.Record)
	if !ok || r.Read.Offset == letter.NoOffset {
		return id, false
	}
	return MessageID{Topic: r.Read.Topic, Partition: r.Read.Partition, Offset: r.Read.Offset, Index: r.Read.Index}, true
}

// Permanent marks an [Async] call's error as one that another attempt would not
// mend, so that the error policy applies at once.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return async.PermanentError{Err: err}
}
