package plan

import (
	"slices"

	"github.com/weirstream/weir/internal/plan/partition"
	"github.com/weirstream/weir/internal/wire/record"
)

// Each task has a watermark of its own, so a key that moves may come to one that is behind
// its last. Its windows have closed by the higher, and must not open again there. The manifest
// therefore keeps where keys were and how far those tasks had come, which costs a hash a record
// until the new home has caught up.

// A Former is how a topic's keys were placed before a move.
type Former struct {
	Rules partition.Rules `json:"rules"`
	// Watermarks has one for each task that there was.
	Watermarks []int64 `json:"watermarks"`
}

// Formers has one for each move that some task had yet to catch up with at the last.
type Formers []Former

// Of returns the highest watermark that the former homes of a key had. The key is as it is hashed.
func (formers Formers) Of(key []byte) int64 {
	watermark := int64(record.NoTime)
	for _, f := range formers {
		watermark = max(watermark, f.Watermarks[partition.Of(f.Rules.First(), key, int32(len(f.Watermarks)))])
	}
	return watermark
}

// Highest returns the watermark beyond which they no longer matter.
func (formers Formers) Highest() int64 {
	watermark := int64(record.NoTime)
	for _, f := range formers {
		watermark = max(watermark, slices.Max(f.Watermarks))
	}
	return watermark
}
