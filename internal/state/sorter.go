package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirstream/weir/internal/state/keyorder"
	"github.com/weirstream/weir/internal/wire"
)

// A changelog is collapsed by a merge sort. Its changes pile up in memory, each full pile goes to a
// file as a sorted run of chunks, and the runs are merged, in passes if they are too many for one.
// To set each change in Pebble would be simpler, but takes three times as long, and fills the
// memtables that a running app needs.

// A merge holds a chunk of each run. A large value makes its chunk large, and then fewer are merged at once.
const chunkBytes, mergeBytes = 16 << 10, 4 << 20

// A Sorter finds each key's last change, on the disk of a DB. It must be closed.
type Sorter struct {
	db                  *DB
	pileBytes, mostRuns int
	pile                pile
	err                 error
	// file has the latest pass's runs.
	file *runFile
	runs []run
}

// Sorter returns one that holds about that many bytes in memory.
func (db *DB) Sorter(pileBytes int) *Sorter {
	return &Sorter{db: db, pileBytes: pileBytes, mostRuns: mergeBytes / chunkBytes, pile: pile{bytes: []byte{}}} // an empty value is not nil
}

// Add takes a change, which is a deletion if its value is nil.
func (s *Sorter) Add(key, value []byte) error {
	if s.pile.add(key, value); len(s.pile.bytes)+len(s.pile.items)*itemBytes >= s.pileBytes {
		s.spill(s.pile.sorted())
		s.pile.bytes, s.pile.items = s.pile.bytes[:0], s.pile.items[:0]
		if cap(s.pile.bytes) > 2*s.pileBytes {
			s.pile.bytes = []byte{}
		}
	}
	return s.Err()
}

// DiskBytes returns what it has written.
func (s *Sorter) DiskBytes() int64 {
	if s.file == nil {
		return 0
	}
	return s.file.size
}

// Sorted yields each key's last change in order, once. It ends early if Err has something to say.
func (s *Sorter) Sorted() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for len(s.runs) > s.mostRuns && s.err == nil {
			file, runs := s.file, s.runs
			s.file, s.runs = nil, nil
			for some := range slices.Chunk(runs, s.mostRuns) {
				s.spill(merge(some))
				clear(some)
			}
			file.remove()
		}
		next := merge(append(s.runs, s.pile.sorted()))
		for c, ok := next(); ok && s.err == nil && yield(c.key, c.value); {
			c, ok = next()
		}
	}
}

// Err returns the first failure of the disk.
func (s *Sorter) Err() error { return diskError(s.err) }

// Close gives the disk's room back.
func (s *Sorter) Close() {
	s.file.remove()
	s.file = nil
}

// A change has a nil value if it is a deletion.
type change struct{ key, value []byte }

// A run gives one change for each of some keys, in order. They stay valid.
type run func() (_ change, ok bool)

// merge takes one run or more, from the oldest to the newest.
func merge(runs []run) run {
	if len(runs) == 1 {
		return runs[0]
	}
	nextOlder, nextNewer := merge(runs[:len(runs)/2]), merge(runs[len(runs)/2:])
	older, hasOlder := nextOlder()
	newer, hasNewer := nextNewer()
	return func() (c change, ok bool) {
		order := 1
		if hasOlder && hasNewer {
			order = bytes.Compare(older.key, newer.key)
		} else if hasOlder {
			order = -1
		}
		if order <= 0 {
			c, ok = older, true
			older, hasOlder = nextOlder()
		}
		if order >= 0 {
			c, ok = newer, hasNewer
			newer, hasNewer = nextNewer()
		}
		return c, ok
	}
}

// A pile is changes in the order that they came.
type pile struct {
	bytes []byte
	items []item
}

// An item is where a change lies in its pile. A deletion's value has a length of -1.
type item struct{ at, key, value int32 }

// itemBytes counts what sorting it takes too.
const itemBytes = 24

func (p *pile) add(key, value []byte) {
	it := item{int32(len(p.bytes)), int32(len(key)), int32(len(value))}
	if value == nil {
		it.value = -1
	}
	p.items, p.bytes = append(p.items, it), append(append(p.bytes, key...), value...)
}

func (p *pile) key(i int) []byte {
	it := p.items[i]
	return p.bytes[it.at:][:it.key:it.key]
}

// sorted returns a run that is valid until the next add.
func (p *pile) sorted() run {
	order := make([]int32, 0, len(p.items))
	for i := range keyorder.Of(len(p.items), p.key) {
		if last := len(order) - 1; last >= 0 && bytes.Equal(p.key(int(order[last])), p.key(i)) {
			order[last] = max(order[last], int32(i))
		} else {
			order = append(order, int32(i))
		}
	}
	return func() (c change, ok bool) {
		if len(order) == 0 {
			return c, false
		}
		it := p.items[order[0]]
		order, c.key = order[1:], p.key(int(order[0]))
		if it.value >= 0 {
			c.value = p.bytes[it.at+it.key:][:it.value:it.value]
		}
		return c, true
	}
}

// A runFile has chunks, each after its length. An empty one ends a run.
type runFile struct {
	vfs.File
	fs   vfs.FS
	path string
	size int64
}

const lengthBytes = 4

// stage creates a file that the next Open removes, if nothing else has.
func (db *DB) stage() (_ vfs.File, path string, _ error) {
	if err := db.fs.MkdirAll(db.staging, 0o700); err != nil {
		return nil, "", err
	}
	path = db.fs.PathJoin(db.staging, strconv.FormatInt(db.staged.Add(1), 10))
	file, err := db.fs.Create(path, vfs.WriteCategoryUnspecified)
	return file, path, err
}

func (f *runFile) remove() {
	if f != nil {
		_ = errors.Join(f.Close(), f.fs.Remove(f.path)) // or the next Open does
	}
}

func (s *Sorter) spill(next run) {
	if s.err == nil && s.file == nil {
		var f runFile
		if f.File, f.path, s.err = s.db.stage(); s.err == nil {
			f.fs, s.file = s.db.fs, &f
		}
	}
	if s.err != nil {
		return
	}
	from, chunk := s.file.size, make([]byte, lengthBytes, 2*chunkBytes)
	for more := true; more || len(chunk) > lengthBytes; {
		var c change
		if c, more = next(); more {
			chunk = wire.AppendNullable(wire.AppendSized(chunk, c.key), c.value)
		}
		if len(chunk) >= chunkBytes || !more && len(chunk) > lengthBytes {
			chunk = s.write(chunk)
		}
	}
	s.write(chunk)
	s.runs = append(s.runs, s.stored(s.file, from))
}

// write takes a chunk that begins with room for its length, and returns it empty.
func (s *Sorter) write(chunk []byte) []byte {
	binary.BigEndian.PutUint32(chunk, uint32(len(chunk)-lengthBytes))
	s.mostRuns = max(min(s.mostRuns, mergeBytes/len(chunk)), 2)
	n, err := s.file.Write(chunk)
	s.file.size, s.err = s.file.size+int64(n), cmp.Or(s.err, err)
	return chunk[:lengthBytes]
}

// stored returns the run that begins at a place in a file.
func (s *Sorter) stored(file *runFile, at int64) run {
	var chunk wire.Cursor
	length, begun := 0, false
	return func() (change, bool) {
		for len(chunk.Rest) == 0 && (length > 0 || !begun) && s.err == nil {
			read := make([]byte, length+lengthBytes)
			_, s.err = file.ReadAt(read, at) // a chunk, and the length of the next
			at, begun, chunk.Rest = at+int64(len(read)), true, read[:length]
			length = int(binary.BigEndian.Uint32(read[length:]))
		}
		if len(chunk.Rest) == 0 || s.err != nil {
			return change{}, false
		}
		return change{chunk.Take(chunk.Uvarint()), chunk.Nullable()}, true
	}
}
