package move

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// packs gathers entries for the partitions of a repartition.
type packs struct {
	topic   *plan.Topic
	put     func(int32, record.Raw) error
	open    [][]byte
	packers []wire.Packer
	limit   int
}

// packRoom is for all the open packs together.
const packRoom = 4 << 20

func newPacks(t *plan.Topic, put func(int32, record.Raw) error) *packs {
	limit := min(128<<10, t.MaxRecordBytes, packRoom/int(t.Partitions))
	return &packs{t, put, make([][]byte, t.Partitions), make([]wire.Packer, t.Partitions), limit}
}

func (p *packs) add(to int32, e *wire.Entry) error {
	if len(p.open[to])+e.Size() > p.limit {
		if err := p.close(to); err != nil {
			return err
		}
	}
	if len(p.open[to]) == 0 {
		p.open[to] = p.packers[to].BeginLane(nil, wire.MovedLane)
	}
	p.open[to] = pack(&p.packers[to], p.open[to], e)
	return nil
}

func (p *packs) close(to int32) (err error) {
	if len(p.open[to]) > 0 {
		err, p.open[to] = p.put(to, record.Raw{Value: p.open[to]}), nil
	}
	return err
}

func (p *packs) flush() (err error) {
	for to := int32(0); to < p.topic.Partitions && err == nil; to++ {
		err = p.close(to)
	}
	return err
}
