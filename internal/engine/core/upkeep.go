package core

import (
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/group/grouptime"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
)

// A flusher has each task write back when it next has nothing uncommitted, and then
// flushes the disk. A task that is slow is waited for only until the next round. Each
// flush is followed by a round of uploads, unless the last one is still going.
type flusher struct {
	period
	collecting, flushing bool
	began, last          time.Time // of the flush that is under way, and the last that ended

	uploading bool
	uploaded  time.Time // the flush that was last uploaded
}

func (c *Core) flush() {
	f := &c.flusher
	elapsed := f.elapsed(&c.alarm)
	awaited := func(e *entry) bool { return e.flushWanted && e.live() }
	if f.collecting && !f.flushing && (elapsed || !slices.ContainsFunc(c.roster.entries, awaited)) {
		f.collecting, f.flushing, f.began = false, true, c.alarm.now
		c.shell.Flush()
	}
	if elapsed {
		f.collecting = true
		c.alarm.set(c.alarm.now) // there may be no task to wait for
		for _, e := range c.roster.entries {
			e.flushWanted = c.hasState(e)
		}
	}
	if !f.uploading && !f.uploaded.Equal(f.last) && !c.shutdown.begun() {
		f.uploading, f.uploaded = true, f.last
		var ids []plan.TaskID
		for _, e := range c.roster.entries {
			if c.hasState(e) {
				ids = append(ids, e.id)
			}
		}
		c.shell.Upload(ids, c.purger.horizon())
	}
}

func (c *Core) hasState(e *entry) bool { return e.live() && len(c.graph.Stage(e.id.Stage).Stores) > 0 }

// Flushed says that a flush has ended.
func (c *Core) Flushed(err error) {
	c.flusher.flushing = false
	if err == nil {
		c.flusher.last = c.flusher.began
	}
	c.Stop(err)
}

// LastFlush returns when the last flush that succeeded began; zero if none has.
func (c *Core) LastFlush() time.Time { return c.flusher.last }

// Uploaded says that a round of uploads has ended.
func (c *Core) Uploaded() { c.flusher.uploading = false }

// A CopyID names one partition of a store on the disk.
type CopyID struct {
	Store     string
	Partition int32
}

// Task returns the task that the copy belongs to, if the graph has one.
func (id CopyID) Task(g *plan.Graph) (plan.TaskID, bool) {
	store := g.Store(id.Store)
	if store == nil || store.Stage == nil || id.Partition >= store.Stage.Partitions {
		return plan.TaskID{}, false
	}
	return plan.TaskID{Stage: store.Stage.Name, Partition: id.Partition}, true
}

// A janitor frees what is no longer needed, in Kafka and on the disk.
type janitor struct {
	period
	lifetime    time.Duration
	unusedSince map[CopyID]time.Time
}

// expired takes all the copies that are unused now, and returns those that have been
// so for their lifetime.
func (j *janitor) expired(unused []CopyID, now time.Time) (expired []CopyID) {
	before := j.unusedSince
	j.unusedSince = map[CopyID]time.Time{}
	for _, id := range unused {
		switch since, known := before[id]; {
		case !known:
			j.unusedSince[id] = now
		case now.Sub(since) < j.lifetime:
			j.unusedSince[id] = since
		default:
			expired = append(expired, id)
		}
	}
	return expired
}

func (c *Core) tidy() {
	if c.janitor.elapsed(&c.alarm) && !c.shutdown.begun() {
		c.tidyNow()
	}
}

// tidyNow trims each repartition behind what its task has committed, and looks for unused copies.
func (c *Core) tidyNow() {
	var cuts []kafka.Cut
	for _, e := range c.roster.entries {
		for _, p := range e.committed {
			if p.Topic.IsQueue() {
				cuts = append(cuts, kafka.Cut{Topic: p.Topic, Partition: e.id.Partition, Offset: p.Offset})
			}
		}
		e.committed = nil
	}
	if len(cuts) > 0 {
		c.shell.Trim(cuts)
	}
	c.shell.ListCopies()
}

// LastCuts returns where the queues can be trimmed when an instance stops. Without that,
// runs that are shorter than the janitor's period would never trim them.
func LastCuts(g *plan.Graph, committed grouptime.Snapshot) (cuts []kafka.Cut) {
	for _, topic := range g.TopicsWhere((*plan.Topic).IsQueue) {
		for partition, p := range committed[topic] {
			if p.Offset > 0 && !p.Bare {
				cuts = append(cuts, kafka.Cut{Topic: topic, Partition: int32(partition), Offset: p.Offset})
			}
		}
	}
	return cuts
}

// CopiesListed gives the copies that are on the disk.
func (c *Core) CopiesListed(copies []CopyID, err error) {
	unused := slices.DeleteFunc(copies, func(id CopyID) bool {
		if strings.HasPrefix(id.Store, cut.ScratchPrefix) { // a crash may have left it
			return c.saver.phase == takingSavepoint
		}
		if owner, ok := id.Task(c.graph); ok {
			return c.roster.byID[owner] != nil
		}
		store := c.graph.Store(id.Store)
		return store != nil && store.Source != nil // it is global
	})
	purges := c.purger.phase == listingCopies
	if !purges {
		unused = c.janitor.expired(unused, c.alarm.now)
	}
	for _, id := range unused {
		c.shell.Wipe(id)
	}
	if purges {
		c.purger.phase = compacting
		c.shell.Purge(c.purger.began, CompactionAge(c.purger.allowed()))
	}
	c.Stop(err)
}
