package plan

// Owners are the record keys that the entries of a store or a repartition belong to. The zero
// Owners say that no key's entries may be taken out: they are nobody's, or follow a table.
type Owners struct {
	// At is where an entry has its key. Unlike Store.Split, that holds for a task's own store too.
	At   Split
	Keys Codec
}

// KeyedAt returns a resource that says where a store has each entry's record key.
func KeyedAt(store string, at Split, keys Codec) Resource {
	return About(store, func(s *Store) {
		s.Owners = &Owners{at, keys}
		if s.Split != ByTask {
			s.Split = at
		}
	})
}

// Ownerless returns a resource for a store whose keys are not those of any records.
func Ownerless(store string) Resource { return About(store, func(s *Store) { s.Owners = new(Owners) }) }

// Erasable returns the store's owners, if a key's entries can be taken out of it. A processor's
// own keys count as those of records.
func (s *Store) Erasable() (_ Owners, ok bool) {
	if s.Owners != nil {
		return *s.Owners, s.Owners.At != ""
	}
	at, ok := map[StoreKind]Split{Values: ByKey, Timers: ByTimer, Calls: ByCall}[s.Kind]
	return Owners{at, s.Keys}, ok
}

// Erasable is Store.Erasable for the records that are on their way to a task.
func (t *Topic) Erasable() (_ Owners, ok bool) {
	if t.Owners != nil {
		return *t.Owners, t.Owners.At != ""
	}
	return Owners{ByKey, t.Keys}, t.Role == Repartition && !t.Withdraws
}

// HasOldValues reports whether the brokers must clean the topic after an erasure.
func (t *Topic) HasOldValues() bool { return t.Role == Changelog || t.Role == Repartition }
