package restore

import (
	"time"

	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A source is a global store's place in one partition of its topic.
type source struct {
	record.Reader
	partition int32
	head      *record.Raw // the next record to apply
	decoded   bool        // the loader holds head's typed form, and stamp is set
	stamp     wire.Stamp
	currentAt time.Time // by which what has been applied had missed no deletion
}

func (s *source) offset() int64 {
	if s.head != nil {
		return s.head.Offset
	}
	return s.Position()
}

func (s *source) advance() { s.head, s.decoded = nil, false }

// next returns the source whose head is to be applied, or nil if more must arrive first.
func (g *Global) next() (*source, error) {
	if g.store.AnyOrder {
		return g.nextInTurn()
	}
	return g.oldest()
}

// nextInTurn stays with a partition for as long as it has records, so that only one of
// the fetched batches is open at a time.
func (g *Global) nextInTurn() (*source, error) {
	for range g.sources {
		s := &g.sources[g.turn]
		if err := g.read(s); err != nil || s.head != nil {
			return s, err
		}
		g.turn = (g.turn + 1) % len(g.sources)
	}
	return nil, nil
}

// oldest waits while a partition with a backlog has nothing loaded, as that may be older
// still. The fetcher goes on with such a partition however full the others are.
func (g *Global) oldest() (oldest *source, err error) {
	for p := range g.sources {
		s := &g.sources[p]
		switch err := g.read(s); {
		case err != nil:
			return nil, err
		case s.head == nil && !s.AtEnd():
			return nil, nil
		case s.head != nil && (oldest == nil || s.stamp.Before(oldest.stamp)):
			oldest = s
		}
	}
	return oldest, nil
}

// read goes on until there is a decoded head, or nothing more has arrived.
func (g *Global) read(s *source) (err error) {
	for !s.decoded {
		if s.head == nil {
			if s.head, err = s.Next(); s.head == nil {
				return err
			}
		}
		s.decoded = g.try(func() (err error) {
			s.stamp, err = g.loader.Decode(s.partition, s.head)
			return err
		})
		if !s.decoded {
			if err := g.passOver(s); err != nil {
				return err
			}
		}
	}
	return nil
}
