package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// A copy's keys in Pebble are its store's name, a zero, its partition, and then
// one of these. The mark lies inside the span, so it is wiped with the data.
const (
	markTag = iota
	dataTag
	endTag
)

var errBadMark = errors.New("a store's mark is unreadable")

// A Mark says which part of which log a copy holds. The zero Mark is that of an
// empty copy.
type Mark struct {
	TopicID [16]byte `json:"topicId"`
	// Offset is where replaying the changelog goes on.
	Offset int64 `json:"offset"`
	// AsOf is a time by which the copy had missed no deletion. Compaction keeps
	// tombstones for a limited time only, so an old copy cannot be caught up.
	AsOf time.Time `json:"asOf"`
	// Sources takes the place of Offset in a global store, with one offset for
	// each partition of its topic.
	Sources []int64 `json:"sources,omitempty"`
	// Replays ties a global store to one life of the app's state. A replay leaves
	// its topic as it is, so the topic's ID cannot.
	Replays int `json:"replays,omitempty"`
}

// A Copy is the committed data of one partition of a store. Only one goroutine
// at a time may write it.
type Copy struct {
	Store     string
	Partition int32

	db     *DB
	prefix []byte
	mark   Mark
	life   int // how often it had been emptied when it was opened
}

// Copy opens one partition of a store.
func (db *DB) Copy(store string, partition int32) (*Copy, error) {
	prefix := binary.BigEndian.AppendUint32(append([]byte(store), 0), uint32(partition))
	c := &Copy{Store: store, Partition: partition, db: db, prefix: slices.Clip(prefix)}
	c.life = c.currentLife()
	encoded, err := c.read(append(c.prefix, markTag), nil)
	if err == nil && encoded != nil && json.Unmarshal(encoded, &c.mark) != nil {
		err = DiskError{errBadMark}
	}
	return c, err
}

// Copies returns every copy that the DB holds.
func (db *DB) Copies() (copies []*Copy, err error) {
	it, err := db.pebble.NewIter(nil)
	if err != nil {
		return nil, diskError(err)
	}
	defer func() { err = errors.Join(err, diskError(it.Close())) }()
	for ok := it.First(); ok; {
		name := slices.Index(it.Key(), 0)
		if name < 0 || len(it.Key()) < name+5 {
			return nil, DiskError{fmt.Errorf("%w: stray key %q", errBadMark, it.Key())}
		}
		c, err := db.Copy(string(it.Key()[:name]), int32(binary.BigEndian.Uint32(it.Key()[name+1:])))
		if err != nil {
			return nil, err
		}
		copies = append(copies, c)
		ok = it.SeekGE(append(c.prefix, endTag))
	}
	return copies, nil
}

// Mark returns what the copy holds.
func (c *Copy) Mark() Mark { return c.mark }

// Wipe empties the copy.
func (c *Copy) Wipe() error {
	c.mark = Mark{}
	return c.endLife(func() error {
		return diskError(c.db.pebble.DeleteRange(append(c.prefix, markTag), append(c.prefix, endTag), pebble.NoSync))
	})
}

// endLife voids the copy's mark, and with it any Export that is under way.
func (c *Copy) endLife(voidMark func() error) error {
	c.db.livesMu.Lock()
	defer c.db.livesMu.Unlock()
	c.db.lives[string(c.prefix)]++
	c.life = c.db.lives[string(c.prefix)]
	return voidMark()
}

func (c *Copy) currentLife() int {
	c.db.livesMu.Lock()
	defer c.db.livesMu.Unlock()
	return c.db.lives[string(c.prefix)]
}

func (c *Copy) appendKey(dst, key []byte) []byte {
	return append(append(append(dst, c.prefix...), dataTag), key...)
}

// read returns a full key's value after head, in new memory; nil if it has none.
func (c *Copy) read(key, head []byte) ([]byte, error) {
	value, closer, err := c.db.pebble.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, diskError(err)
	}
	joined := append(append(make([]byte, 0, len(head)+len(value)), head...), value...)
	return joined, diskError(closer.Close())
}

// Scan visits the entries of a span until visit returns false. Their bytes are
// valid only during the call.
func (c *Copy) Scan(span Span, visit func(key, value []byte) bool) error {
	bounds := &pebble.IterOptions{LowerBound: c.appendKey(nil, span.From), UpperBound: append(c.prefix, endTag)}
	if span.To != nil {
		bounds.UpperBound = c.appendKey(nil, span.To)
	}
	it, err := c.db.pebble.NewIter(bounds)
	if err != nil {
		return diskError(err)
	}
	first, next := it.First, it.Next
	if span.Backward {
		first, next = it.Last, it.Prev
	}
	for ok := first(); ok; ok = next() {
		if value, err := it.ValueAndErr(); err != nil || !visit(it.Key()[len(c.prefix)+1:], value) {
			break // Close returns the error
		}
	}
	return diskError(it.Close())
}

// A Span is the keys from From up to but not including To. A nil To is no bound.
type Span struct {
	From, To []byte
	Backward bool
}

// A Writer applies committed changes to a copy.
type Writer struct {
	copy  *Copy
	batch *pebble.Batch
	key   []byte
	whole bool
	err   error
}

// A batch larger than half a memtable would be held in memory beside them.
const batchBytes = 512 << 10

// Writer returns a writer whose changes may reach the disk ahead of its mark.
// That is harmless where replaying them again is.
func (c *Copy) Writer() *Writer { return &Writer{copy: c, batch: c.db.pebble.NewBatch()} }

// Set changes a key. A nil value deletes it.
func (w *Writer) Set(key, value []byte) {
	if w.err != nil {
		return
	}
	w.key = w.copy.appendKey(w.key[:0], key)
	if value == nil {
		w.err = w.batch.Delete(w.key, nil)
	} else {
		w.err = w.batch.Set(w.key, value, nil)
	}
	if w.err == nil && !w.whole && w.batch.Len() > batchBytes {
		w.err = w.batch.Commit(pebble.NoSync)
		w.batch.Reset()
	}
}

// Close writes the rest of the changes, and then the mark.
func (w *Writer) Close(mark Mark) error {
	encoded, err := json.Marshal(mark)
	if err = errors.Join(w.err, err); err == nil {
		err = errors.Join(w.batch.Set(append(w.copy.prefix, markTag), encoded, nil), w.batch.Commit(pebble.NoSync))
	}
	if err == nil {
		w.copy.mark = mark
	}
	return diskError(errors.Join(err, w.batch.Close()))
}
