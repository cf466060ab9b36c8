package deal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task/async"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
)

var errUnplacedCall = errors.New("a call is pending for a result that a later one may replace, and its key does not say which task will make that: " + finishFirst + " it")

// calls is the Dealer of an asynchronous step's pending records. It deals them under keys that sort
// by cause and then as they were dealt, and numbers each task's anew.
type calls struct {
	seating
	// home is nil unless the records' own keys are at their homes, which spell then finds.
	home  *plan.Home
	spell func(key []byte) ([]byte, error)
	// routers has one for each topic that a record may have been read from.
	feeders []*plan.Topic
	routers []Router
	// revised means that results may replace one another, so each key's must stay in one task.
	revised bool

	from  int32
	moved bool
	cause wire.Cause // the highest that this task has had, so that none of its records overtakes another
	count uint64
	key   []byte
}

func newCalls(s *plan.Store, seats seating) *calls {
	d := &calls{seating: seats, feeders: feedersOf(s)}
	for _, t := range d.feeders {
		d.routers = append(d.routers, routerOf(t))
	}
	origins := s.Dealing.Origins
	if len(origins) > 0 && !slices.ContainsFunc(origins, func(t *plan.Topic) bool { return t.Home == nil || t.Home != origins[0].Home }) {
		d.home, d.spell = origins[0].Home, spellerOrAsItIs(origins[0].Home, s.Keys)
	}
	d.revised = slices.ContainsFunc(s.Above(), func(n *plan.Node) bool { return n.Revisions == plan.GivesRevisions })
	return d
}

func (d *calls) Deal(e Entry, give func(to int32, key, value []byte)) error {
	r, moved, err := async.Move(e.Value)
	if err != nil {
		return fmt.Errorf("reading a pending call: %w", err)
	}
	to, err := d.taskFor(e.From, r)
	if err != nil {
		return err
	}
	if d.count == 0 || e.From != d.from || r.WasMoved() != d.moved || d.cause.Before(r.Cause()) {
		d.from, d.moved, d.cause = e.From, r.WasMoved(), r.Cause()
	}
	d.key, d.count = d.key[:0], d.count+1
	for _, n := range [...]int64{d.cause.Time, d.cause.Source, d.cause.Offset, int64(d.count)} {
		d.key = binary.BigEndian.AppendUint64(d.key, uint64(n)^1<<63)
	}
	give(to, d.key, moved)
	return nil
}

// taskFor returns the one that would get a record now.
func (d *calls) taskFor(from int32, r *async.Record) (int32, error) {
	switch {
	case d.stays(from):
		return from, nil
	case d.home != nil && r.Key != nil:
		spelt, err := d.spell(r.Key)
		return d.home.Of(spelt), err
	}
	i := slices.IndexFunc(d.feeders, func(t *plan.Topic) bool { return len(d.feeders) == 1 || wasNamed(t, r.Read.Topic) })
	switch {
	case i >= 0 && r.Read.Offset != letter.NoOffset:
		return d.routers[i](from, r.Read.Key)
	case d.revised && r.Key != nil && d.tasks > 1:
		return 0, errUnplacedCall
	}
	return d.routers[0](from, nil)
}

// wasNamed allows for the names that a repartition has had in other generations and apps.
func wasNamed(t *plan.Topic, kafka string) bool {
	return t.Kafka == kafka || t.IsInternal() && strings.Contains(kafka, plan.App{}.TopicName(t.Role, t.Name))
}

func (*calls) Gather(_ int32, dealt iter.Seq[Entry], put func(key, value []byte)) error {
	var (
		serial uint64
		key    []byte
	)
	for e := range dealt {
		key, serial = binary.BigEndian.AppendUint64(key[:0], serial), serial+1
		put(key, e.Value)
	}
	return nil
}
