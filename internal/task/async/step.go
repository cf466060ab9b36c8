// Package async makes slow calls for a task, many at once.
//
// A record is put in a store as it comes, and deleted in the step that passes its
// result on. So offsets commit as usual, the results are exactly once, and after a
// crash the calls that were pending are made again. Most records come and go within
// one epoch, and never reach the changelog.
//
// A rollback takes the store back to the last undo point, and the task reads its input
// again. The calls are kept through it, running or done, and each record that
// returns takes up its own. Otherwise every bad record in the task would have the
// outside world called again for all its neighbours.
package async

import (
	"container/list"
	"context"
	"encoding/binary"
	"math"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// Config describes a step.
type Config[O any] struct {
	Store                string
	MaxPending, Attempts int
	Timeout              time.Duration
	// Call runs in a goroutine of its own. It is not made for a tombstone.
	Call func(context.Context, *Record) (O, error)
	// CheckHome refuses a key whose home is another task.
	CheckHome func(key []byte) error
}

// A Step is the asynchronous step in one task. It is that task's Background, and
// as a Job it passes on the call that finished first, or else the oldest.
type Step[O any] struct {
	Config[O]
	ctx     context.Context
	stop    context.CancelFunc
	mailbox mailbox[O]
	running int // attempts whose outcome has not been taken in
	retries int
	// failing is one of the calls that are being tried again, and failure is why.
	failing *call[O]
	failure error
	inOrder bool   // results go out as their records came
	proven  bool   // a call has succeeded
	serial  uint64 // the next record's key in the store
	// inherited is the serial below which records were there at first, perhaps from another version.
	inherited uint64

	// spare has the calls from before a rollback whose records have not returned,
	// and unmatched counts the records since then that had none there.
	spare     map[identity][]*call[O]
	unmatched int

	queue[O]
}

// A queue is the part of a step that a rollback makes anew.
type queue[O any] struct {
	op      *task.Op
	store   state.Cache[*Record]
	deliver func(*record.Raw, O)

	pending      list.List // of calls, as the store has them, but see insert
	moved        int       // of those, which pendingBytes leaves out
	pendingBytes int64
	lastOfKey    map[string]*call[O]

	// A call whose turn has come is running, or in one of these.
	startable, resting, finished []*call[O]
	restUntil                    int64

	delivered []*call[O] // since the last undo point
}

// Open starts the step, or takes it up again after a rollback. Deliver gets each
// record that did not fail, with its result.
func Open[O any](op *task.Op, config Config[O], deliver func(*record.Raw, O)) *Step[O] {
	s, reopened := op.Background.(*Step[O])
	if !reopened {
		s = &Step[O]{Config: config, inOrder: op.Node().KeepsOrder(), spare: map[identity][]*call[O]{}}
		s.Call = guarded(config.Call)
		s.ctx, s.stop = context.WithCancel(context.Background())
	}
	s.setAside()
	s.queue = queue[O]{
		op: op, store: state.CacheOf(op.Store(config.Store), recordCodec{}), deliver: deliver,
		lastOfKey: map[string]*call[O]{}, restUntil: math.MaxInt64,
	}
	s.store.Scan(state.Span{}, func(key []byte, r *Record) bool {
		s.enqueue(r, binary.BigEndian.Uint64(key))
		return true
	})
	if !reopened {
		s.inherited = s.serial
	}
	op.Background, op.Hold, s.CheckHome = s, s.hold, config.CheckHome
	op.OnErase(config.Store, s.erase)
	op.OnResend(s.entry(), func(l *letter.Letter) {
		op.In++
		op.Fail(s.CheckHome(l.Key))
		if !op.Failed() {
			s.Add(&l.Raw)
		}
	})
	return s
}

// guarded turns a call's panic into an error that no other attempt follows.
func guarded[O any](call func(context.Context, *Record) (O, error)) func(context.Context, *Record) (O, error) {
	return func(ctx context.Context, r *Record) (_ O, err error) {
		defer func() {
			if value := recover(); value != nil {
				err = PermanentError{task.Recovered(value)}
			}
		}()
		return call(ctx, r)
	}
}

func (s *Step[O]) setAside() {
	calls := s.delivered
	for e := s.pending.Front(); e != nil; e = e.Next() {
		calls = append(calls, e.Value.(*call[O]))
	}
	for _, c := range calls {
		if c.attempts == 0 && s.pendingBytes > s.op.BufferBytes() { // it may be of a step that was too large
			continue
		}
		id := c.identity()
		c.itsTurn, c.follower, c.place = false, nil, nil
		s.spare[id] = append(s.spare[id], c)
	}
	s.unmatched = 0
}

// callFor returns the call that a record had before a rollback, or a new one.
func (s *Step[O]) callFor(r *Record) *call[O] {
	if len(s.spare) > 0 {
		id := r.identity()
		if calls := s.spare[id]; len(calls) > 0 {
			s.spare[id] = calls[1:]
			if len(calls) == 1 {
				delete(s.spare, id)
			}
			calls[0].Record = r
			return calls[0]
		}
		s.unmatched++
		if s.unmatched > s.MaxPending { // the task is past what it had read
			clear(s.spare)
		}
	}
	return &call[O]{Record: r, done: r.Value == nil}
}

// Add takes the step's next record. Its bytes are copied.
func (s *Step[O]) Add(raw *record.Raw) {
	c := s.enqueue(newRecord(s.op, s.op.WithBirth(s.op.WithChangeID(raw))), s.serial)
	s.store.Put(c.storeKey[:], c.Record)
}

func (s *Step[O]) enqueue(r *Record, serial uint64) *call[O] {
	c := s.callFor(r)
	binary.BigEndian.PutUint64(c.storeKey[:], serial)
	s.serial = max(s.serial, serial+1)
	c.place = s.insert(c)
	s.follow(c)
	return c
}

// follow puts a call behind the last of its key.
func (s *Step[O]) follow(c *call[O]) {
	var before *call[O]
	if c.Key != nil {
		before, s.lastOfKey[string(c.Key)] = s.lastOfKey[string(c.Key)], c
	}
	if before != nil {
		before.follower = c
	} else if !c.itsTurn {
		s.giveTurn(c)
	}
}

func (s *Step[O]) dequeue(c *call[O]) {
	s.remove(c)
	if c.follower != nil {
		s.giveTurn(c.follower)
	} else if c.Key != nil {
		delete(s.lastOfKey, string(c.Key))
	}
}

func (s *Step[O]) hold(watermark int64) int64 {
	if s.moved > 0 {
		return record.NoTime
	}
	if s.pending.Len() > 0 {
		return s.oldest().watermark
	}
	return watermark
}

// Ready starts the calls that are due, and reports whether one has finished.
func (s *Step[O]) Ready() bool {
	s.advance()
	return len(s.finished) > 0
}

// Oldest returns the first record that is pending.
func (s *Step[O]) Oldest() (_ task.Ticket, found, done bool) {
	if s.pending.Len() == 0 {
		return task.Ticket{}, false, false
	}
	c := s.oldest()
	return c.ticket, true, c.done
}

func (s *Step[O]) oldest() *call[O] { return s.pending.Front().Value.(*call[O]) }

// Run passes a finished call's result on, or its record to the error policy.
func (s *Step[O]) Run() {
	c := s.oldest()
	if !s.inOrder {
		c = pop(&s.finished)
	}
	s.delivered = append(s.delivered, c)
	s.op.Reserve(c.size())
	s.dequeue(c)
	s.Discard()
	s.op.Resume(c.Time, c.origin)
	if c.err != nil {
		s.op.Reject(c.err)
		return
	}
	if binary.BigEndian.Uint64(c.storeKey[:]) < s.inherited {
		if s.op.Fail(s.CheckHome(c.Key)); s.op.Failed() {
			return
		}
	}
	if !s.proven && c.Value != nil {
		s.proven = true
		s.op.Passed(s.entry())
	}
	delivered := c.Raw
	delivered.Headers = s.op.TakeBirth(s.op.TakeChangeID(c.Headers))
	s.deliver(&delivered, c.result)
}

func (s *Step[O]) entry() plan.Entry { return plan.Entry{Kind: plan.CallEntry, Name: s.Store} }

func (s *Step[O]) lastRun() *call[O] { return s.delivered[len(s.delivered)-1] }

// Letter returns the record that was last run.
func (s *Step[O]) Letter() letter.Letter {
	c := s.lastRun()
	l := c.Read
	l.Raw, l.Step = c.Raw, s.entry().String()
	l.Offset = c.Read.Offset
	return l
}

// AsRead returns the input record that it was made from.
func (s *Step[O]) AsRead() letter.Letter { return s.lastRun().Read }

// Discard removes the record that was last run from the store.
func (s *Step[O]) Discard() { s.store.Delete(s.lastRun().storeKey[:]) }

// Full reports whether max pending is reached, or the records fill the task's buffer.
func (s *Step[O]) Full() bool {
	return s.pending.Len()-s.moved >= s.MaxPending || s.pendingBytes > s.op.BufferBytes()
}

// Progress says what the step is waiting for.
func (s *Step[O]) Progress() task.Progress {
	return task.Progress{Pending: s.pending.Len() > 0, Calling: s.running > 0, WakeAt: s.restUntil, Retrying: s.failure}
}

// Saved forgets the results that no rollback can ask for again.
func (s *Step[O]) Saved() {
	clear(s.delivered)
	s.delivered = s.delivered[:0]
}

// Close cancels the calls that are running.
func (s *Step[O]) Close() { s.stop() }
