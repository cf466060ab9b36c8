package task

import (
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/spare"
)

const packBytes = 128 << 10

// packs holds the entries for one partition of a repartition topic.
type packs struct {
	topic     *plan.Topic
	partition int32

	full   [][]byte
	bytes  []byte // the pack after those
	packer wire.Packer

	unsaved bool
	saved   struct {
		full, bytes int
		packer      wire.Packer
	}
}

// makeRoom has the last pack take an entry of about that size, and returns the size that it had.
func (p *packs) makeRoom(size int, lane int32) (before int) {
	if before = len(p.bytes); before > 0 && before+size > min(packBytes, p.topic.MaxRecordBytes) {
		p.full, p.bytes, before = append(p.full, p.bytes), spare.Take(min(before+size, packBytes)), 0
	}
	switch p.bytes = spare.Grow(p.bytes, size); {
	case before > 0:
	case p.topic.Shelf == nil:
		p.bytes = p.packer.Begin(p.bytes)
	default:
		p.bytes = p.packer.BeginLane(p.bytes, lane)
	}
	return before
}

func (p *packs) save() {
	p.unsaved, p.saved.full, p.saved.bytes, p.saved.packer = false, len(p.full), len(p.bytes), p.packer
}

func (p *packs) rollback() {
	if len(p.full) > p.saved.full {
		p.bytes = p.full[p.saved.full]
		p.full = slices.Delete(p.full, p.saved.full, len(p.full))
	}
	p.unsaved, p.bytes, p.packer = false, p.bytes[:p.saved.bytes], p.saved.packer
}
