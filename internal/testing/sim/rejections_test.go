package sim

import (
	"context"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/internal/testing/sim/simrig"
	"github.com/weirstream/weir/processor"
)

var rejectingSink = &app{
	name: "a sink that rejects", inputs: one,
	define: func(t *processor.Topology, s surroundings) {
		processor.Commit(simrig.Numbers("left").Read(t), "journal", pickyJournal{&s.run.journal, s}, func(r number) (number, error) { return r, nil })
	},
	check: func(r *run) {
		if len(r.undone) > 0 {
			r.expectStoredOrRejected()
			return
		}
		stored := batch.Rows{}
		for _, entry := range r.journal.entries {
			stored.Add(entry.Key, entry.Value)
		}
		all := batch.Each(r.sent, func(batch.Event) bool { return true }, keyOf)
		missing := batch.Each(r.sent, func(e batch.Event) bool {
			return !slices.ContainsFunc(r.journal.entries, func(entry number) bool { return entry.Value == e.ID })
		}, keyOf)
		if len(r.journal.entries) != len(stored) || len(stored)+len(missing) != len(all) {
			r.fail("the journal has %v, of %v", stored, all)
		}
		if r.guarantee != config.AtMostOnce && len(missing) != r.journal.rejections {
			r.fail("the journal lacks %v, and has rejected %d", missing, r.journal.rejections)
		}
		r.expectRows("dlq", missing)
	},
}

// expectStoredOrRejected is for a sink that a restore has given some records again. It may have
// decided otherwise the second time.
func (r *run) expectStoredOrRejected() {
	r.undone = nil
	settled := slices.Concat(r.journal.entries, r.results("dlq"))
	for _, e := range r.sent {
		if r.guarantee != config.AtMostOnce && !slices.ContainsFunc(settled, func(n number) bool { return n.Value == e.ID }) {
			r.fail("%d is neither in the journal nor a letter", e.ID)
		}
	}
}

// A pickyJournal is slow, so that its callers may be replaced meanwhile, and may take a record
// that it has rejected before, as a table does once a row's parent has come.
type pickyJournal struct {
	*journal
	surroundings
}

func (pickyJournal) Limits() processor.Limits { return processor.Limits{Writes: 8} }

func (j pickyJournal) Rejections(_ context.Context, cursor processor.Cursor, from, to int64) ([]processor.Rejection, error) {
	if j.fails() {
		return nil, errOutage
	}
	return slices.DeleteFunc(slices.Clone(j.rejected[cursor]), func(r processor.Rejection) bool { return r.Offset < from || r.Offset >= to }), nil
}

func (j pickyJournal) Commit(ctx context.Context, b processor.Batch[number]) error {
	j.dawdle()
	for i, write := range b.Writes {
		if write.Value%3 == 0 && j.run.Chance(0.7) {
			return processor.Reject(i, errPoison)
		}
	}
	before := j.offsets[b.Cursor]
	err := j.journal.Commit(ctx, b)
	if j.offsets[b.Cursor] != before {
		kept := slices.DeleteFunc(j.rejected[b.Cursor], func(r processor.Rejection) bool { return r.Offset < b.Settled })
		j.rejected[b.Cursor], j.rejections = append(kept, b.Rejected...), j.rejections+len(b.Rejected)
	}
	return err
}
