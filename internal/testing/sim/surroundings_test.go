package sim

import (
	"context"
	"errors"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/testing/sim/batch"
	"github.com/weirstream/weir/processor"
)

var errOutage = errors.New("the service is down")

// surroundings is the world as one instance's handlers meet it.
type surroundings struct {
	run  *run
	host host.Host
}

func (s surroundings) dawdle() {
	if s.run.stormy && s.run.Chance(s.run.slowHandler) {
		_ = s.host.Sleep(context.Background(), s.run.Within(150*ms))
	}
}

func (s surroundings) call(ctx context.Context, _ string, id int64) (int64, error) {
	switch err := s.host.Sleep(ctx, s.run.Within(30*ms)); {
	case err != nil:
		return 0, err
	case s.run.stormy && s.run.Chance(0.1):
		return 0, processor.Retry(errOutage)
	case batch.Poisoned(id):
		return 0, processor.Permanent(errPoison)
	}
	return id, nil
}

// A journal is an outside store that appends, so it shows any loss, repeat or disorder.
type journal struct {
	offsets map[processor.Cursor]int64
	entries []number
	fails   func() bool
	// rejected is what a pickyJournal keeps, of so many rejections in all.
	rejected   map[processor.Cursor][]processor.Rejection
	rejections int
}

func (j *journal) Offset(_ context.Context, cursor processor.Cursor) (int64, error) {
	if j.fails() {
		return 0, errOutage
	}
	return j.offsets[cursor], nil
}

func (j *journal) Commit(_ context.Context, batch processor.Batch[number]) error {
	if j.fails() || j.offsets[batch.Cursor] != batch.From {
		return errOutage
	}
	j.offsets[batch.Cursor], j.entries = batch.To, append(j.entries, batch.Writes...)
	if j.fails() {
		return errOutage
	}
	return nil
}
