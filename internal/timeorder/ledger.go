package timeorder

// A Ledger keeps what a running aggregate must know of a whole frame, where that is too much to
// merge for each row. The codec of the aggregate's states may be one. All tasks share it.
type Ledger[A any] interface {
	// Post is given one row's state: with a weight of 1 as it enters the frame, and of -1 as it
	// leaves. It changes no state, and an empty frame has no entries.
	Post(entries *State, row A, weight int64)
	// Complete puts what it knows into the merge of the frame's rows.
	Complete(entries *State, frame A)
}

// LedgerKind is the highest Kind of a ledger's entries.
const LedgerKind = -16
