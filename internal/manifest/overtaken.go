package manifest

import (
	"hash/maphash"
	"math"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// While one task stops at a stray, the stray's home goes on until it hears of that, and may
// take a newer record of the same key. So may one that has yet to hear of a new partition.
// Before a home takes anything that is carried, the logs are compared for the time by which
// it was ahead. That is usually a second or two.

const (
	// These bound the offsets that an input adds to the manifest, and the keys in memory.
	maxOvertaken, maxTaken = 20_000, 4 << 20
	// A partition is read until so many records in a row are newer than all that were taken.
	newerRun = 1000
)

// FindHandovers takes the positions of some of a carried input's partitions, from before
// their carriers have run. Latest reads the manifest.
func FindHandovers(logs Logs, g *plan.Graph, t *plan.Topic, positions map[int32]wire.Position, now time.Time, latest func() (*Manifest, error)) (map[int32]Handover, error) {
	handovers := map[int32]Handover{}
	for partition, p := range positions {
		handovers[partition] = Handover{Offset: p.Offset, Watermark: max(p.Watermark, Input{Floors: t.Floors}.Floor(partition))}
	}
	r := &review{graph: g, evidence: newEvidence(logs, "", g.App)}
	r.allPositions() // first, since a carrier that has moved has noted where it began
	m, err := latest()
	if r.fail(err); r.err != nil {
		return nil, r.err
	}
	if input := m.Input(t); t.Home != nil && t.Carrier.Reader.Needs.InOrder() {
		c := comparison{review: r, topic: t, input: input, handovers: handovers, keyOf: r.inputKey(t), seed: maphash.MakeSeed()}
		c.findUnread()
		c.findTaken(now.UnixMilli())
		c.findOvertaken()
	}
	return handovers, r.result()
}

// A comparison sets what some homes have taken directly against what is unread elsewhere.
type comparison struct {
	*review
	topic     *plan.Topic
	input     Input
	handovers map[int32]Handover
	keyOf     keyOf
	seed      maphash.Seed

	next, ends []int64
	// oldest is the lowest Kafka timestamp of the records that are next, and newest the
	// highest of those that were taken.
	oldest, newest int64
	taken          map[uint64]taking // by the hash of the key
}

type taking struct {
	home int32
	at   int64
}

func (c *comparison) findUnread() {
	name := c.topic.Kafka
	starts, _ := c.boundsOf(name)
	c.next, c.ends, c.oldest = c.review.next(name, &c.input), c.stableEnds(name), math.MaxInt64
	for partition := range int32(min(len(c.next), len(c.ends))) {
		if h, noted := c.input.Handover[partition]; noted {
			c.next[partition] = max(h.Offset, starts[partition], c.startOf(partition))
		}
		c.scanUnread(partition, func(raw *record.Raw) bool {
			c.oldest = min(c.oldest, raw.Time)
			return false
		})
	}
}

// startOf returns the offset at which the generation began, or zero.
func (c *comparison) startOf(partition int32) int64 {
	if int(partition) < len(c.input.Start) {
		return c.input.Start[partition]
	}
	return 0
}

func (c *comparison) scanUnread(partition int32, visit func(*record.Raw) bool) {
	c.scan(c.topic.Kafka, partition, c.next[partition], max(c.next[partition], c.ends[partition]), visit)
}

func (c *comparison) findTaken(now int64) {
	if c.oldest == math.MaxInt64 {
		return
	}
	from, to := c.after(c.topic.Kafka, time.UnixMilli(c.oldest)), make([]int64, min(len(c.next), int(c.topic.Home.Width)))
	for partition := range from {
		from[partition] = max(from[partition], c.startOf(int32(partition)))
	}
	for partition := range to {
		to[partition] = c.handovers[int32(partition)].Offset
	}
	c.taken = map[uint64]taking{}
	c.visit(c.topic.Kafka, from, to, func(home int32, raw *record.Raw) bool {
		if key := c.keyOf(home, raw); key != nil && raw.Time <= now { // a wrong clock overtakes nothing
			hash := maphash.Bytes(c.seed, key)
			c.taken[hash], c.newest = taking{home, max(raw.Time, c.taken[hash].at)}, max(c.newest, raw.Time)
		}
		return len(c.taken) <= maxTaken
	})
}

func (c *comparison) findOvertaken() {
	found, forTable := c.input.Overtook(), c.graph.HasCarriedRows(c.topic)
	tooMany := func() bool { return forTable && (found > maxOvertaken || len(c.taken) > maxTaken) }
	for partition := int32(0); len(c.taken) > 0 && int(partition) < min(len(c.next), len(c.ends)); partition++ {
		newer := 0
		c.scanUnread(partition, func(raw *record.Raw) bool {
			if newer++; raw.Time < c.newest {
				newer = 0
			}
			key := c.keyOf(partition, raw)
			if by, ok := c.taken[maphash.Bytes(c.seed, key)]; key != nil && ok && by.home != partition && by.at > raw.Time {
				c.handovers[by.home] = c.handovers[by.home].overtaking(partition, raw.Offset, forTable)
				found++
			}
			return newer < newerRun && !tooMany()
		})
	}
	if tooMany() {
		c.refuse("%s has changes that are not in their keys' partitions, and its table has gone too far past them to tell which are out of date: %s",
			c.topic.Kafka, rebuild)
	}
}

func (h Handover) overtaking(partition int32, offset int64, list bool) Handover {
	if h.Overtook++; list {
		if h.Overtaken == nil {
			h.Overtaken = map[int32][]int64{}
		}
		h.Overtaken[partition] = append(h.Overtaken[partition], offset)
	}
	return h
}
