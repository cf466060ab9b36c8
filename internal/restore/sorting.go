package restore

import (
	"context"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/state"
)

// A long replay would spend most of its time in Pebble's compactions, on values that later
// changes replace. So it sorts the changes first, and Pebble takes the last of each key as
// finished tables. The copy's mark moves only then, so a crash or a rebalance costs one leg.

const minPileBytes, maxPileBytes = 64 << 10, 8 << 20

// Sorting says which replays sort. In its zero value, none does.
type Sorting struct {
	// From is the fewest offsets that are worth it.
	From int64
	// LegBytes bounds what a replay gathers on the disk.
	LegBytes int64
}

// Share gives the replays half as much memory as the caches have, which are empty while their tasks restore.
func (r *Restorer) Share(cacheBytes int64, tasks []plan.TaskID) {
	stores := 0
	for _, id := range tasks {
		stores += len(r.Graph.Stage(id.Stage).Stores)
	}
	r.pileBytes.Store(cacheBytes / int64(2*max(stores, 1)))
}

func (r *Restorer) pileFor(offsets int64) (bytes int) {
	if r.Sorting.From == 0 || offsets < r.Sorting.From {
		return 0
	}
	return int(min(max(r.pileBytes.Load(), minPileBytes), maxPileBytes))
}

// sort is Apply, as far as the end that the log had when the replay began.
func (s *storeReplay) sort(ctx context.Context, db *state.DB, log Log, legBytes int64) (more bool, err error) {
	if s.sorter == nil {
		s.sorter = db.Sorter(s.pileBytes)
	}
	if s.mark, more, err = s.read(s.stream, log, s.sorter.Add); err != nil {
		return false, err
	}
	if s.Offset() >= s.log.End {
		s.pileBytes = 0
	} else if s.sorter.DiskBytes() < legBytes {
		return more, nil
	}
	defer s.dropSorter()
	err = s.copy.Absorb(ctx, s.sorter, s.empty, s.mark)
	s.empty = false
	return more, err
}

func (s *storeReplay) dropSorter() {
	if s.sorter != nil {
		s.sorter.Close()
		s.sorter = nil
	}
}
