package savepoint

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/names"
)

// A checksum shows that a header is as it was written, and not that Weir wrote it. A move trusts a
// cut as it trusts the cluster, so whatever it indexes by, or allocates by, is checked here.

const (
	maxPartBytes = 16 << 20
	// maxPartitions bounds a topic's, and maxAllPartitions those of all that the app reads.
	maxPartitions, maxAllPartitions = 1 << 16, 1 << 20
)

func impossible(what, name string) error {
	return fmt.Errorf("its header has an impossible %s %.300q", what, name)
}

// checkStream wants the logs to fill the parts.
func (h *header) checkStream() error {
	if h.PartBytes < 1 || h.PartBytes > maxPartBytes {
		return impossible("size of parts for", h.Name)
	}
	room := h.PartBytes * int64(len(h.Parts))
	for _, log := range slices.Concat(h.Stores, h.Queues) {
		if len(log.Sizes) != len(log.Ends) {
			return impossible("log", log.Name)
		}
		for _, size := range log.Sizes {
			if size < 0 || size > room {
				return impossible("log", log.Name)
			}
			room -= size
		}
	}
	if room < 1 || room > h.PartBytes { // the last part is never full
		return impossible("number of parts for", h.Name)
	}
	return nil
}

func checkCut(c *cut.Cut) error {
	m := c.Manifest
	if names.Check("", c.App) != nil || m.Generation < 0 || m.Generation > math.MaxInt32/2 || m.Moved < 0 || m.Moved > m.Generation {
		return impossible("app", c.App)
	}
	all := 0
	for name, input := range m.Inputs {
		all += int(input.Partitions)
		if input.Home != nil {
			all += int(input.Home.Width)
		}
		if all > maxAllPartitions || !isInput(input) {
			return impossible("input", name)
		}
	}
	for name, store := range m.Stores {
		if !every(slices.Collect(maps.Values(store.Inputs)), isPlacement) {
			return impossible("store", name)
		}
	}
	for name, t := range c.Topics {
		if !areEnds(t.Ends) {
			return impossible("topic", name)
		}
	}
	for name, log := range c.Stores {
		if m.Stores[name] == nil || !isLog(log) {
			return impossible("store", name)
		}
	}
	for name, log := range c.Queues {
		if m.Inputs[name] == nil || m.Inputs[name].Queue == nil || !isLog(log) {
			return impossible("repartition", name)
		}
	}
	for name, positions := range c.Positions {
		for partition, p := range positions {
			if m.Inputs[name] == nil || !isCount(partition) || p.Offset < 0 || len(p.Upstream) > maxPartitions {
				return impossible("position in", name)
			}
		}
	}
	return nil
}

func every[T any](all []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !holds(one) })
}

func isCount(partitions int32) bool { return partitions >= 0 && partitions <= maxPartitions }

func areEnds(ends []int64) bool {
	return len(ends) > 0 && len(ends) <= maxPartitions && slices.Min(ends) >= 0
}

func isLog(log *cut.Log) bool {
	return areEnds(log.Ends) && log.MaxRecordBytes >= 0 && log.MaxRecordBytes <= math.MaxInt32
}

func areRules(rules partition.Rules) bool { return rules&^partition.Any == 0 }

func isPlacement(p manifest.Placement) bool { return isCount(p.Width) && areRules(p.Rules) }

func isInput(in *manifest.Input) bool {
	return isCount(in.Partitions) && (in.Home == nil || isPlacement(*in.Home)) && (in.Stray == nil || isCount(in.Stray.Partition)) &&
		every(in.Committed, isCount) && every(slices.Collect(maps.Keys(in.Handover)), isCount) && every(slices.Collect(maps.Keys(in.Void)), isCount) &&
		every(in.Formers, func(f plan.Former) bool { return len(f.Watermarks) > 0 && f.Rules != 0 && areRules(f.Rules) })
}
