package state

import "fmt"

// An Owner is what a task's stores share.
type Owner struct {
	// Fail receives every error of the stores. Their methods return none, since
	// all that a handler could do is give up, and its work is undone anyway.
	Fail func(error)
	// Touches counts the entries that are written, or read and so perhaps changed in
	// place. While it stands still there is nothing new to roll back. It may be left nil.
	Touches *int
	// Lent counts the values that a handler has been lent for its record, of the types that
	// could come to share a part.
	Lent int
	// CachedBytes estimates the memory that the caches hold, and DirtyBytes what
	// their changes will take once encoded.
	CachedBytes, DirtyBytes int64
	// AddedBytes counts what is brought into the caches.
	AddedBytes   int64
	Hits, Misses int64
	Meter        Meter
}

// A Store is one store in one task, whatever its types. A change goes through
// four states: dirty, saved (encoded, and safe from Rollback), committed (which
// only the task knows), and written back to the Copy.
type Store struct {
	Copy *Copy
	// MaxBytes bounds a key and its value together; zero is no bound.
	MaxBytes int
	// ReadOnly is set on a task's view of a global store.
	ReadOnly bool
	// Uncached makes a read-only store keep nothing that it reads, as nothing would evict it.
	Uncached bool
	// Table is set if only the records of a stream may change the store.
	Table bool
	// Unscanned, if set, says which keys no scan covers, so that the cache need not sort them.
	Unscanned func(key string) bool
	// KeyFor, if set, appends the key under which that of a record is first looked up.
	KeyFor func(dst, recordKey []byte) []byte
	// Guard, if set, is the failure of any write.
	Guard error
	// Expire, if set, deletes each key whose time to live has passed, or that is erased.
	Expire func(key []byte)
	// OnWrite, if set, is told of each key that is put or deleted.
	OnWrite func(key []byte, deleted bool)
	// Hides, if set, says which keys reads are not to find.
	Hides func(key []byte) bool

	owner *Owner
	cache cache
}

// NewStore returns a store over a copy.
func NewStore(c *Copy, owner *Owner) *Store {
	if owner.Touches == nil {
		owner.Touches = new(int)
	}
	s := &Store{Copy: c, owner: owner}
	s.cache.store, s.cache.owner = s, owner
	return s
}

// Prepare encodes the dirty values. It is the part of an undo point that can fail.
func (s *Store) Prepare() error { return s.cache.prepare() }

// Save gives log the changelog value of each prepared key.
func (s *Store) Save(log func(key string, change []byte)) { s.cache.save(log) }

// Rollback returns to the last Save. It also drops the decoded values that were
// only read since, which a failing handler may have changed in place.
func (s *Store) Rollback() { s.cache.rollback() }

// Unwritten reports whether WriteBack has changes to write.
func (s *Store) Unwritten() bool { return s.cache.unwritten() }

// WriteBack moves the saved changes to the copy. All must be committed.
func (s *Store) WriteBack(mark Mark) error {
	w := s.Copy.Writer()
	s.cache.writeBack(w)
	return w.Close(mark)
}

// WriteBackTogether is WriteBack for stores whose changes must not be applied twice, as a
// global store's. One batch has all of them, and a mark for each.
func WriteBackTogether(mark Mark, stores []*Store) error {
	w := stores[0].Copy.Writer()
	w.whole = true
	for i, s := range stores {
		if i > 0 {
			w.setMark(mark)
			w.copy = s.Copy
		}
		s.cache.writeBack(w)
	}
	err := w.Close(mark)
	if err == nil {
		for _, s := range stores {
			s.Copy.mark = mark
		}
	}
	return err
}

// Evict drops about that share of the cache, if so much has been written back.
func (s *Store) Evict(share float64) { s.cache.evict(share, false) }

// Spill is Evict that writes back what it drops. All that is saved must be committed. The rest
// waits for WriteBack, and so does the mark: a key that stays may change again by then.
func (s *Store) Spill(share float64) error {
	w := s.Copy.Writer()
	s.cache.write(w, s.cache.evict(share, true))
	return w.Close(s.Copy.mark)
}

// Forget empties the cache of a read-only store whose copy has changed.
func (s *Store) Forget() { s.cache.forget() }

// Delete removes a key.
func (s *Store) Delete(key []byte) { s.cache.delete(key) }

// TypicalBytes returns about the size of the values that were last encoded.
func (s *Store) TypicalBytes() int { return s.cache.typicalSize }

// Lent returns the owner's count.
func (s *Store) Lent() *int { return &s.owner.Lent }

// Fail reports an error in the use of the store.
func (s *Store) Fail(err error) { s.owner.Fail(fmt.Errorf("store %s: %w", s.Copy.Store, err)) }

// A Scope is where stores are opened. Public types become one by embedding Stores.
type Scope interface{ stores() Stores }

// Stores finds the stores that an operator has declared. It panics on any other
// name, as that is a mistake in the program and not in its input.
type Stores func(name string) *Store

func (s Stores) stores() Stores { return s }

// StoreIn returns a store by its name.
func StoreIn(scope Scope, name string) *Store { return scope.stores()(name) }
