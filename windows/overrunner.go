package windows

import (
	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/timeorder"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/processor"
)

// The kinds of a key's entries. Those from 0 up are the levels of its rows, and those from
// timeorder.LedgerKind down its ledger's.
const (
	overHead  = -1 - iota // the numbers of overRows, and those of the peers
	overPeer              // a row whose result waits for others of its time
	overTotal             // the state of those peers so far, or of all that an unbounded frame has had
)

// An overRunner is one task's share of a running aggregate. Its numbers are those of the
// key being handled.
type overRunner[K, V, A, O any] struct {
	overFrame
	running[V, A, O]
	rows   overRows[A]
	values codec.Codec[V]
	out    processor.Emit[K, O]
	// The peers from answered up to peers wait for their results. Newest is the last row's time.
	answered, peers, newest int64
	hasHead                 bool
}

// Take merges at once, even if the result has to wait, so that a failure is the record's.
func (o *overRunner[K, V, A, O]) Take(r processor.Record[K, V]) error {
	state, err := o.begin(r.Value)
	if err != nil {
		return err
	}
	o.load()
	now := r.Time
	if o.clock == processor.WallClock {
		now = max(o.rows.Now(), o.newest)
	}
	o.advance(r.Key, now)
	o.newest = now
	total := o.include(state)
	if o.hasPeers {
		o.addPeer(r)
	} else {
		o.out(processor.WithValue(r, o.result(r.Value, total)))
	}
	o.save()
	return nil
}

// include adds the newest row to the frame, and returns the merge of all that are in it.
func (o *overRunner[K, V, A, O]) include(state A) (total A) {
	at := timeorder.Address{Kind: overTotal}
	if o.bound == boundByCount && o.rows.end-o.rows.first == o.size {
		o.dropFirst()
	}
	if o.ledger != nil {
		o.ledger.Post(o.rows.State, state, +1)
	}
	if o.bound == unbounded {
		total = o.rows.after(at, state)
	} else {
		o.rows.add(o.newest, state)
		total = o.rows.total()
	}
	if o.ledger != nil && !o.rows.Failed() {
		o.ledger.Complete(o.rows.State, total)
	}
	if o.bound == unbounded || o.hasPeers {
		o.rows.write(at, o.newest, total)
	}
	return total
}

func (o *overRunner[K, V, A, O]) dropFirst() {
	if o.ledger != nil {
		if state := o.rows.read(overBlock(0, o.rows.first)); !o.rows.Failed() {
			o.ledger.Post(o.rows.State, state, -1)
		}
	}
	o.rows.dropFirst()
}

func (o *overRunner[K, V, A, O]) Wake(key K, alarm int64) error {
	o.load()
	o.advance(key, alarm)
	o.save()
	return nil
}

// advance answers the rows before a time, and drops those that its frame does not cover.
func (o *overRunner[K, V, A, O]) advance(key K, now int64) {
	for o.peers > 0 && o.newest < now {
		o.answerPeer(key)
		if o.rows.IsFull() {
			return
		}
	}
	for o.bound == boundByTime && o.rows.first < o.rows.end && o.rows.firstTime()+o.size < now {
		o.dropFirst()
		if o.rows.IsFull() {
			return
		}
	}
}

func (o *overRunner[K, V, A, O]) addPeer(r processor.Record[K, V]) {
	entry := wire.AppendHeaders(nil, r.Headers)
	if o.needsOwn {
		var err error
		entry, err = o.values.Append(entry, r.Value)
		o.rows.Fail(err)
	}
	o.rows.Put(timeorder.Address{Kind: overPeer, Number: o.peers}, entry)
	o.peers++
}

func (o *overRunner[K, V, A, O]) answerPeer(key K) {
	peer, total := timeorder.Address{Kind: overPeer, Number: o.answered}, timeorder.Address{Kind: overTotal}
	in := wire.Cursor{Rest: o.rows.Get(peer)}
	headers := timeorder.ReadHeaders(&in)
	var own V
	if o.needsOwn {
		var err error
		own, err = o.values.Decode(in.Rest)
		o.rows.Fail(err)
	}
	o.out(processor.Record[K, O]{Key: key, Value: o.result(own, o.rows.read(total)), Time: o.newest, Headers: headers})
	o.rows.Delete(peer)
	o.answered++
	if o.answered < o.peers {
		return
	}
	o.answered, o.peers = 0, 0
	if o.bound != unbounded {
		o.rows.Delete(total)
	}
}

func (o *overRunner[K, V, A, O]) owes() bool {
	o.load()
	return o.peers > 0
}

func (o *overRunner[K, V, A, O]) load() {
	in := wire.Cursor{Rest: o.rows.Get(timeorder.Address{Kind: overHead})}
	o.rows.first, o.rows.end, o.answered, o.peers, o.newest = in.Varint(), in.Varint(), in.Varint(), in.Varint(), in.Varint()
	o.hasHead = !in.Broken
}

// save also sets the alarm for what there is to do next.
func (o *overRunner[K, V, A, O]) save() {
	head := timeorder.Address{Kind: overHead}
	if o.rows.first == o.rows.end && o.peers == 0 {
		if o.hasHead {
			o.rows.Delete(head)
		}
		return
	}
	o.rows.Put(head, appendVarints(nil, o.rows.first, o.rows.end, o.answered, o.peers, o.newest))
	switch {
	case o.peers > 0:
		o.rows.SetAlarm(o.newest + 1)
	case o.bound == boundByTime:
		o.rows.SetAlarm(o.rows.firstTime() + o.size + 1)
	}
}
