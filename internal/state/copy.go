package state

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"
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
	// Reloads ties a global store to one life of the app's state. A replay leaves
	// its topic as it is, so the topic's ID cannot.
	Reloads int `json:"replays,omitempty"`
	// Meaning has a global store's encodings, layout and order, if they were recorded.
	Meaning string `json:"meaning,omitempty"`
}

// A Copy is the committed data of one partition of a store. Only one goroutine
// at a time may write it.
type Copy struct {
	Store     string
	Partition int32

	db     *DB
	reader reader
	prefix []byte
	mark   Mark
	life   int // how often it had been emptied when it was opened
}

func (db *DB) copyOf(store string, partition int32) *Copy {
	prefix := binary.BigEndian.AppendUint32(append([]byte(store), 0), uint32(partition))
	c := &Copy{Store: store, Partition: partition, db: db, reader: db.lsm, prefix: slices.Clip(prefix)}
	c.life = c.currentLife()
	return c
}

// Copy opens one partition of a store.
func (db *DB) Copy(store string, partition int32) (*Copy, error) {
	c := db.copyOf(store, partition)
	encoded, err := db.lsm.get(append(c.prefix, markTag), nil, false)
	if err == nil && encoded != nil && json.Unmarshal(encoded, &c.mark) != nil {
		err = DiskError{errBadMark}
	}
	return c, err
}

// Copies returns every copy that the DB holds.
func (db *DB) Copies() (copies []*Copy, err error) {
	for rest := (Span{}); ; {
		var key []byte
		if err := db.lsm.scan(rest, func(first, _ []byte) bool { key = slices.Clone(first); return false }); err != nil || key == nil {
			return copies, err
		}
		name := slices.Index(key, 0)
		if name < 0 || len(key) < name+5 {
			return nil, DiskError{fmt.Errorf("%w: stray key %q", errBadMark, key)}
		}
		c, err := db.Copy(string(key[:name]), int32(binary.BigEndian.Uint32(key[name+1:])))
		if err != nil {
			return nil, err
		}
		copies, rest.From = append(copies, c), append(c.prefix, endTag)
	}
}

// from returns the copy's keys from a tag on.
func (c *Copy) from(tag byte) Span {
	return Span{From: append(c.prefix, tag), To: append(c.prefix, endTag)}
}

// Mark returns what the copy holds.
func (c *Copy) Mark() Mark { return c.mark }

// Wipe empties the copy.
func (c *Copy) Wipe() error {
	c.mark = Mark{}
	return c.endLife(func() error { return c.db.lsm.deleteSpan(c.from(markTag)) })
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

// keyIn undoes appendKey.
func (c *Copy) keyIn(full []byte) []byte { return full[len(c.prefix)+1:] }

// Scan yields the entries of a span until yield returns false. Their bytes are
// valid only during the call.
func (c *Copy) Scan(span Span, yield func(key, value []byte) bool) error {
	full := Span{From: c.appendKey(nil, span.From), To: append(c.prefix, endTag), Backward: span.Backward}
	if span.To != nil {
		full.To = c.appendKey(nil, span.To)
	}
	return c.reader.scan(full, func(key, value []byte) bool { return yield(c.keyIn(key), value) })
}

// A Span is the keys from From up to but not including To. A nil To is no bound.
type Span struct {
	From, To []byte
	Backward bool
}

// A Writer applies committed changes to a copy.
type Writer struct {
	copy  *Copy
	batch batch
	key   []byte
	whole bool
	err   error
}

// A batch larger than half a memtable would be held in memory beside them.
const batchBytes = 512 << 10

// Writer returns a writer whose changes may reach the disk ahead of its mark.
// That is harmless where replaying them again is.
func (c *Copy) Writer() *Writer { return &Writer{copy: c, batch: c.db.lsm.newBatch()} }

// Set changes a key. A nil value deletes it.
func (w *Writer) Set(key, value []byte) {
	if w.err != nil {
		return
	}
	w.key = w.copy.appendKey(w.key[:0], key)
	if w.err = w.batch.set(w.key, value); w.err == nil && !w.whole && w.batch.bytes() > batchBytes {
		w.err = w.batch.commit()
	}
}

func (w *Writer) setMark(mark Mark) {
	encoded, err := json.Marshal(mark)
	if w.err = errors.Join(w.err, err); w.err == nil {
		w.err = w.batch.set(append(w.copy.prefix, markTag), encoded)
	}
}

// Close writes the rest of the changes, and then the mark.
func (w *Writer) Close(mark Mark) error {
	w.setMark(mark)
	err := w.err
	if err == nil {
		err = w.batch.commit()
	}
	if err == nil {
		w.copy.mark = mark
	}
	return diskError(errors.Join(err, w.batch.close()))
}
