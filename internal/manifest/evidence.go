package manifest

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// evidence answers a review's questions, asking the logs only what it must and only
// once. After an error its answers mean nothing.
type evidence struct {
	logs       Logs
	instanceID string
	app        plan.App
	err        error

	topics    map[string]*plan.Topic
	bounds    map[string][2][]int64
	positions map[string]map[int32]wire.Position
	members   []group.Described
	described bool
}

func newEvidence(logs Logs, instanceID string, app plan.App) *evidence {
	return &evidence{logs: logs, instanceID: instanceID, app: app, topics: map[string]*plan.Topic{}, bounds: map[string][2][]int64{}}
}

func (e *evidence) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *evidence) topic(name string) *plan.Topic {
	if e.topics[name] == nil && e.err == nil {
		e.topics[name], e.err = e.logs.Find(name)
	}
	if e.err != nil {
		return new(plan.Topic)
	}
	return e.topics[name]
}

func (e *evidence) boundsOf(name string) (starts, ends []int64) {
	topic := e.topic(name)
	if _, known := e.bounds[name]; !known && kafka.Exists(topic) {
		starts, ends, e.err = e.logs.Bounds(topic)
		e.bounds[name] = [2][]int64{starts, ends}
	}
	if e.err != nil {
		return nil, nil
	}
	return e.bounds[name][0], e.bounds[name][1]
}

func (e *evidence) ends(name string) []int64 {
	_, ends := e.boundsOf(name)
	return ends
}

func (e *evidence) stableEnds(name string) (ends []int64) {
	if topic := e.topic(name); kafka.Exists(topic) {
		ends, e.err = e.logs.StableEnds(topic)
	}
	return ends
}

func (e *evidence) after(name string, at time.Time) (offsets []int64) {
	if topic := e.topic(name); kafka.Exists(topic) {
		offsets, e.err = e.logs.After(topic, at)
	}
	return offsets
}

// written reports whether a topic has ever had a record.
func (e *evidence) written(name string) bool {
	return slices.ContainsFunc(e.ends(name), func(end int64) bool { return end > 0 })
}

// scan visits a partition's records until visit returns false.
func (e *evidence) scan(name string, partition int32, from, to int64, visit func(*record.Raw) bool) {
	if e.err != nil {
		return
	}
	for raw, err := range e.logs.Records(e.topic(name), partition, from, to) {
		e.fail(err)
		if err != nil || !visit(raw) {
			return
		}
	}
}

// visit reads a topic's partitions side by side, from some offsets up to others, until it is told to stop.
func (e *evidence) visit(name string, from, to []int64, visit func(partition int32, raw *record.Raw) bool) {
	spans := make([]kafka.Span, min(len(from), len(to)))
	for i := range spans {
		spans[i] = kafka.Span{From: from[i], To: to[i]}
	}
	if e.err == nil && slices.ContainsFunc(spans, func(span kafka.Span) bool { return span.From < span.To }) {
		e.fail(e.logs.Sample(e.topic(name), spans, visit))
	}
}

func (e *evidence) allPositions() map[string]map[int32]wire.Position {
	if e.positions == nil && e.err == nil {
		e.positions, e.err = e.logs.Positions()
	}
	return e.positions
}

// position returns what the group has for a partition in this generation.
func (e *evidence) position(name string, partition int32) (p wire.Position, ok bool) {
	p, ok = e.allPositions()[name][partition]
	return p, ok && (p.Bare || p.Generation == e.app.Generation)
}

// next returns where each partition of an input would be read from.
func (e *evidence) next(name string, input *Input) []int64 {
	starts, _ := e.boundsOf(name)
	next := slices.Clone(starts)
	for i := range next {
		if p, ok := e.position(name, int32(i)); ok && !input.IsVoid(int32(i), p) {
			next[i] = max(next[i], p.Offset)
		} else if i < len(input.Start) {
			next[i] = max(next[i], input.Start[i])
		}
	}
	return next
}

// unread reports whether a queue has more for its reader than watermarks.
func (e *evidence) unread(name string, input *Input) (found bool) {
	ends := e.ends(name)
	for i, from := range e.next(name, input) {
		e.scan(name, int32(i), from, ends[i], func(raw *record.Raw) bool {
			found = found || !wire.OnlyAnnounces(raw.Value)
			return !found
		})
	}
	shelf := input.Queue.Shelf
	return found || shelf != "" && e.holds(e.app.TopicName(plan.Changelog, shelf), task.IsShelved)
}

// maxTracked bounds the keys that holds keeps in memory.
const maxTracked = 1 << 20

// holds reports whether a changelog has an entry that has not been deleted, and that counts.
func (e *evidence) holds(changelog string, counts func(key, value []byte) bool) bool {
	starts, ends := e.boundsOf(changelog)
	seed := maphash.MakeSeed()
	// among looks at the keys whose hashes end in some bits. Where those are too many, it
	// looks at each half of them in turn.
	var among func(partition int, bits, mask uint64) bool
	among = func(partition int, bits, mask uint64) bool {
		live := map[uint64]bool{}
		e.scan(changelog, int32(partition), starts[partition], ends[partition], func(raw *record.Raw) bool {
			switch hash := maphash.Bytes(seed, raw.Key); {
			case hash&mask != bits:
			case raw.Value == nil:
				delete(live, hash)
			case counts(raw.Key, raw.Value[min(1, len(raw.Value)):]):
				live[hash] = true
			}
			return len(live) <= maxTracked
		})
		if len(live) <= maxTracked {
			return len(live) > 0
		}
		return among(partition, bits, mask<<1|1) || among(partition, bits|(mask+1), mask<<1|1)
	}
	for partition := range ends {
		if among(partition, 0, 0) {
			return true
		}
	}
	return false
}

func everyEntry(_, _ []byte) bool { return true }

func (e *evidence) others() []group.Described {
	if !e.described && e.err == nil {
		e.members, e.err = e.logs.Members()
		e.members = slices.DeleteFunc(e.members, func(m group.Described) bool { return m.Instance == e.instanceID })
		e.described = true
	}
	return e.members
}

var errRebalancing = errors.New("the group is rebalancing, and does not say what its members run")

// anotherMember reports whether one of the others matches.
func (e *evidence) anotherMember(match func(*assign.Report) bool) bool {
	others := e.others()
	if slices.ContainsFunc(others, func(m group.Described) bool { return m.Report.Version > 0 && match(&m.Report) }) {
		return true
	}
	if slices.ContainsFunc(others, func(m group.Described) bool { return m.Report.Version == 0 }) {
		e.fail(errRebalancing)
	}
	return false
}
