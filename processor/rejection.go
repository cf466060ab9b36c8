package processor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire/letter"
)

// A store commits before Kafka does. If it passes over a record and Kafka's transaction then
// aborts, the letter is gone, and the record is skipped as stored when it is read again. Nor
// can the letter commit first: until the store's offset moves, a zombie's late call may still
// write the record, if what was wrong has been mended meanwhile.
//
// So the store alone decides. A rejection is only a proposal until a batch commits that lists
// it, and the store keeps that list with the offset. A letter is written for just the
// rejections that the store has: at once by the task that committed them, and by any task that
// finds the store ahead of its records. Only one of those can commit the record's offset to
// Kafka, and its letter commits with that. From then on the store may forget.
//
// The letter is the sink's own, and undoes nothing: the record's other branches have had it,
// and so may other stores.

// A heldRecord is what a sink knows of a write until the store has passed it.
type heldRecord struct {
	offset int64
	origin Origin
	letter *letter.Letter // nil unless the store is a Rejecter
	// rejected is the reason, once the error policy has agreed to do without the record.
	rejected string
}

const (
	maxReasonBytes = 1024
	// maxProposed bounds the rejections taken from one call. The good writes among them then
	// commit before the error policy could conclude that every record fails.
	maxProposed = 100
)

// rejectedWrites finds each Reject in an error.
func rejectedWrites(err error) (found []rejectedWrite) {
	switch err := err.(type) { //nolint:errorlint // errors.As would find only the first
	case rejectedWrite:
		return []rejectedWrite{err}
	case interface{ Unwrap() error }:
		return rejectedWrites(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			found = append(found, rejectedWrites(part)...)
		}
	}
	return found
}

func (r rejectedWrite) text() string {
	text := strings.ReplaceAll(fmt.Sprint("the store rejects it: ", r.reason), "\x00", "?")
	return strings.ToValidUTF8(text[:min(len(text), maxReasonBytes)], "?")
}

// propose marks the records that a store has rejected. It is given the places in k.held of
// the batch's writes, and returns how many records there are up to the last that it marks.
func (k *sink[W]) propose(rejected []rejectedWrite, places []int) (span int, _ error) {
	slices.SortStableFunc(rejected, func(a, b rejectedWrite) int { return cmp.Compare(a.index, b.index) })
	rejected = slices.CompactFunc(rejected, func(a, b rejectedWrite) bool { return a.index == b.index })
	for _, r := range rejected[:min(len(rejected), maxProposed)] {
		switch {
		case k.rejecter == nil:
			return 0, task.Stop(fmt.Sprintf("%v, but a crash could lose its dead letter: make the store a processor.Rejecter", r))
		case r.index < 0 || r.index >= len(places):
			return 0, task.Stop(fmt.Sprintf("%v, but the batch has %d: give Reject an index of batch.Writes", r, len(places)))
		}
		held, reason := &k.held[places[r.index]], r.text()
		if err := k.op.MaySetAside(held.letter, errors.New(reason)); err != nil {
			return 0, err
		}
		held.rejected, span = reason, places[r.index]+1
	}
	return span, nil
}

// recall marks records that the store has passed already as it says, whatever was proposed.
func (k *sink[W]) recall(passed []heldRecord) error {
	if k.rejecter == nil || len(passed) == 0 {
		return nil
	}
	var kept []Rejection
	err := k.call(func(ctx context.Context) (err error) {
		kept, err = k.rejecter.Rejections(ctx, k.cursor, passed[0].offset, passed[len(passed)-1].offset+1)
		return err
	})
	reasons := make(map[int64]string, len(kept))
	for _, r := range kept {
		reasons[r.Offset] = r.Reason
	}
	for i := range passed {
		passed[i].rejected = reasons[passed[i].offset]
	}
	return err
}

// release lets go of the first n records, which the store has passed.
func (k *sink[W]) release(n int) {
	proven := false
	for _, held := range k.held[:n] {
		if held.rejected != "" {
			k.op.SetAside(held.letter, errors.New(held.rejected))
			continue
		}
		k.op.Out++
		proven = proven || held.letter != nil && held.letter.Value != nil // a tombstone proves little
	}
	if proven {
		k.op.Passed(k.op.SinkEntry())
	}
	clear(k.held[:n])
	clear(k.writes[:n])
	k.held, k.writes = k.held[n:], k.writes[n:]
}
