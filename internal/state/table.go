package state

import "fmt"

// An Owner is what a task's tables share.
type Owner struct {
	// Fail receives every error of the stores. Their methods return none, since
	// all that a handler could do is give up, and its work is undone anyway.
	Fail func(error)
	// CachedBytes estimates the memory that the caches hold, and DirtyBytes what
	// their changes will take once encoded.
	CachedBytes, DirtyBytes int64
	Hits, Misses            int64
}

// A Table is one store in one task, whatever its types. A change goes through
// four states: dirty, staged (encoded, and safe from Rollback), committed (which
// only the task knows), and written back to the Copy.
type Table struct {
	Copy *Copy
	// MaxBytes bounds a key and its value together; zero is no bound.
	MaxBytes int
	// ReadOnly is set on a task's view of a global store.
	ReadOnly bool
	// OnWrite, if set, is told of each key that is put or deleted.
	OnWrite func(key []byte, deleted bool)

	owner *Owner
	cache cache
}

// NewTable returns a table over a copy.
func NewTable(c *Copy, owner *Owner) *Table {
	t := &Table{Copy: c, owner: owner}
	t.cache.table, t.cache.owner = t, owner
	return t
}

// Prepare encodes the dirty values. It is the part of staging that can fail.
func (t *Table) Prepare() error { return t.cache.prepare() }

// Stage gives log the changelog value of each prepared key.
func (t *Table) Stage(log func(key string, change []byte)) { t.cache.stage(log) }

// Rollback returns to the last Stage. It also drops the decoded values that were
// only read since, which a failing handler may have changed in place.
func (t *Table) Rollback() { t.cache.rollback() }

// Unwritten reports whether WriteBack has changes to write.
func (t *Table) Unwritten() bool { return t.cache.unwritten() }

// WriteBack moves the staged changes to the copy. All must be committed.
func (t *Table) WriteBack(mark Mark) error {
	w := t.Copy.Writer()
	w.whole = mark.Sources != nil // a global store's records must not be applied twice
	t.cache.writeBack(w)
	return w.Close(mark)
}

// Evict drops about that share of the cache, if so much has been written back.
func (t *Table) Evict(share float64) { t.cache.evict(share) }

// Forget empties the cache of a read-only table whose copy has changed.
func (t *Table) Forget() { t.cache.forget() }

// Delete removes a key.
func (t *Table) Delete(key []byte) { t.cache.delete(key) }

// Fail reports an error in the use of the store.
func (t *Table) Fail(err error) { t.owner.Fail(fmt.Errorf("store %s: %w", t.Copy.Store, err)) }

// A Scope is where stores are opened. Public types become one by embedding Tables.
type Scope interface{ tables() Tables }

// Tables finds the tables that an operator has declared. It panics on any other
// name, as that is a mistake in the program and not in its input.
type Tables func(store string) *Table

func (t Tables) tables() Tables { return t }

// TableIn returns a store's table.
func TableIn(scope Scope, store string) *Table { return scope.tables()(store) }
