package core

import (
	"math"
	"slices"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// One watermark for an instance
//
// A repartition's reader goes by the lowest of its writers' watermarks. So it loses nothing if
// the tasks of an instance all announce the lowest of theirs, and only when that rises. Then
// a task that runs ahead wakes no reader, and a thousand watermarks are one in a pack and in a
// position. A reader that keeps order needs each task's own word, and gets it.
//
// What a task has not been allowed to say is owed once those that were behind it have gone.
// One that is revoked has a last commit, which carries that and its own last word. After a
// crash every task announces afresh as it is opened, and a run to the end waits for that.

// A word is one task's watermark for one topic, and what the readers have been told of it.
type word struct {
	topic      *plan.Topic
	said, told int64
}

// herald replaces the announcements in a commit's epochs with the instance's.
func (c *Core) herald(sealed []*entry) {
	var joint []task.Announcement // one for each topic, with the oldest stamp
	for _, e := range sealed {
		e.epoch.Announcements = slices.DeleteFunc(e.epoch.Announcements, func(a task.Announcement) bool {
			if a.Topic.Shelf != nil {
				return false
			}
			e.say(a.Topic, a.Watermark)
			if i := slices.IndexFunc(joint, func(b task.Announcement) bool { return b.Topic == a.Topic }); i < 0 {
				joint = append(joint, a)
			} else if joint[i].Time == record.NoTime || a.Time != record.NoTime && a.Time < joint[i].Time {
				joint[i].Time = a.Time
			}
			return e.speaks()
		})
	}
	carrier := sealed[0].epoch
	for _, a := range joint {
		lowest := c.lowestSaid(a.Topic)
		for _, e := range c.roster.entries {
			if w := e.wordFor(a.Topic); w != nil && w.told < lowest && e.speaks() {
				w.told, a.Announcement = lowest, wire.Announcement{Task: e.id.Partition, Watermark: lowest}
				carrier.Announcements = append(carrier.Announcements, a)
			}
		}
	}
}

func (c *Core) lowestSaid(topic *plan.Topic) int64 {
	lowest := int64(math.MaxInt64)
	for _, e := range c.roster.entries {
		if w := e.wordFor(topic); w != nil && e.speaks() {
			lowest = min(lowest, w.said)
		}
	}
	return lowest
}

// speaks reports whether the task's watermarks are this instance's to announce.
func (e *entry) speaks() bool { return e.phase == assigned }

func (e *entry) wordFor(topic *plan.Topic) *word {
	if i := slices.IndexFunc(e.words, func(w word) bool { return w.topic == topic }); i >= 0 {
		return &e.words[i]
	}
	return nil
}

func (e *entry) say(topic *plan.Topic, watermark int64) {
	if w := e.wordFor(topic); w != nil {
		w.said = watermark
	} else {
		e.words = append(e.words, word{topic, watermark, record.NoTime})
	}
}

func (e *entry) withholds() bool {
	return e.live() && slices.ContainsFunc(e.words, func(w word) bool { return w.told < w.said })
}

// noteLeaving has a commit follow if a task that leaves may have held others back, or been held back.
func (c *Core) noteLeaving(e *entry) {
	if len(e.words) == 0 {
		return
	}
	if e.live() {
		e.notices.Repeat = slices.ContainsFunc(c.roster.entries, (*entry).withholds)
		return
	}
	for _, other := range c.roster.entries {
		other.notices.Repeat = other.notices.Repeat || other.speaks() && other.withholds()
	}
}

// Announced reports whether each task that should be here has committed its watermarks since it
// was opened, if it has any.
func (c *Core) Announced() bool {
	ids := c.roster.view.Active
	if !c.roster.view.Joined { // it may be given any
		ids = c.graph.Tasks()
	}
	return !slices.ContainsFunc(ids, func(id plan.TaskID) bool {
		e := c.roster.byID[id]
		return (e == nil || !e.announced) && slices.ContainsFunc(c.graph.Stage(id.Stage).Nodes, isHeralded)
	})
}

func isHeralded(n *plan.Node) bool { return n.Kind == plan.Sink && n.Timed && n.Topic.Shelf == nil }
