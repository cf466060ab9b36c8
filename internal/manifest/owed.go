package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/task"
)

// Work in flight is state. A record in a repartition, a pending call and a timer are all
// half processed: their input is committed, so nothing will make them again, and the rest
// of their way is up to whichever version has them.
//
// A version that lacks a repartition loses nothing if that leads only to stores and outputs
// that it lacks too. A branch has been added or removed, and the versions may come and go
// as they like. Any other work is owed, and a version that lacks it may run only beside one
// that does not. Calls and timers are in a task's own stores, where no other version can
// get at them, so if they lead to what this version has, the two cannot run together at all.

const finishFirst = "run the version before with --until-end first, or " + rebuild

func (r *review) checkQueues() {
	for _, t := range r.graph.TopicsWhere((*plan.Topic).IsQueue) {
		was, is := r.was.Input(t), &Queue{Name: t.Name}
		r.is.Inputs[t.Kafka].Queue = is
		if t.Role == plan.Resend {
			continue
		}
		is.Keys, is.Values, is.Way = t.Keys.Encoding, t.Values.Encoding, wayOf(r.graph, []*plan.Node{t.Reader})
		if t.Shelf != nil {
			is.Shelf = t.Shelf.Name
		}
		if was.Queue != nil && was.Queue.Shelf != is.Shelf {
			r.is.Arrangement++
		}
		var change string
		switch {
		case was.Queue == nil || was.Queue.Way == nil:
		case was.Home != nil && t.Home != nil && t.Home.Rules()&^was.Home.Rules != 0:
			change = fmt.Sprintf("places keys by %v, and not by %v, in", t.Home.Rules(), was.Home.Rules)
		case t.Carries != nil: // its records are as they were read
		case !is.Keys.Writes(was.Queue.Keys), !is.Values.Reads(was.Queue.Values):
			change = fmt.Sprintf("has the codecs %v and %v, and not %v and %v, in", is.Keys, is.Values, was.Queue.Keys, was.Queue.Values)
		case was.Grouping != t.Grouping:
			change = fmt.Sprintf("groups by %s, and not by %s, in", cmp.Or(t.Grouping, "key"), cmp.Or(was.Grouping, "key"))
		case !feedsQuery(t) && moved(was.Queue.Way, is.Way) != "":
			change = fmt.Sprintf("moves %s across", moved(was.Queue.Way, is.Way))
		}
		if change == "" {
			continue
		}
		r.needSolitude("%s %s", change, t.Kafka)
		if r.unread(t.Kafka, &was) {
			r.refuse("this version %s %s, which still has records: %s", change, t.Kafka, finishFirst)
		}
	}
}

// checkDropped looks at what the version before had, and this one has not.
func (r *review) checkDropped() {
	for _, name := range sortedKeys(r.was.Stores) {
		if s := r.graph.Store(name); s != nil && s.Changelog != nil {
			continue
		}
		was, is := r.was.Stores[name], r.is.Stores[name]
		is.Dropped = true
		if was.Dropped {
			continue
		}
		if r.was.Erasures.Await(name) {
			r.refuse("this version lacks the store %q, from which a key is yet to be erased: %s", name, finishFirst)
		}
		if was.Kind.IsWork() && was.Way.leadsTo(r.graph) && (was.Way != nil || r.hasWork(name, was)) {
			r.needSolitude("lacks %q, whose work leads to its own stores or outputs", name)
		}
		successor := r.successorOf(was)
		if successor == "" || r.was.isOfQuery(name) || was.Kind != plan.Values && was.Kind != plan.Windows {
			continue
		}
		r.needSolitude("has the store %q in place of %q", successor, name)
		if was.Kind == plan.Values && !is.Abandoned && r.holds(r.changelog(name), everyEntry) {
			r.refuse("this version has the store %q in place of %q, so its results would begin again from nothing: "+
				"give it kstore.RenamedFrom(%q), or keep the name, or start with --abandon %s if that is meant, or %s", successor, name, name, name, rebuild)
		}
	}
}

func (r *review) noteAbandoned() {
	for name, store := range r.is.Stores {
		store.Abandoned = store.Abandoned || r.graph.Store(name) == nil && r.Abandons(name)
	}
	for name, input := range r.is.Inputs {
		if q := input.Queue; q != nil && !r.reads(name) {
			q.Abandoned = q.Abandoned || r.Abandons(r.queueName(name))
		}
	}
}

// successorOf returns a store that is new in this version, and leads where a dropped one did.
func (r *review) successorOf(dropped *Store) string {
	for _, s := range r.graph.Stores {
		was := r.was.Stores[s.Name]
		if (s.Kind == plan.Values || s.Kind == plan.Windows) && (was == nil || was.Dropped) && dropped.Way.meets(r.is.Stores[s.Name].Way) {
			return s.Name
		}
	}
	return ""
}

func (r *review) reads(topic string) bool {
	return slices.ContainsFunc(r.graph.Topics, func(t *plan.Topic) bool { return t.Kafka == topic })
}

// queueName returns the topology's name for a queue, which version 1 did not record.
func (r *review) queueName(topic string) string {
	if input := r.is.Inputs[topic]; input != nil && input.Queue.Name != "" {
		return input.Queue.Name
	}
	return strings.TrimSuffix(strings.TrimPrefix(topic, r.graph.App.ID+"-"), "-repartition")
}

func (r *review) checkOwed() {
	for _, ret := range r.is.Returns { // one may have been written, and read by no version yet
		if name := r.graph.App.TopicName(plan.Resend, ret.Name); r.is.Inputs[name] == nil {
			r.is.Inputs[name] = &Input{Queue: &Queue{Name: ret.Name, Abandoned: r.Abandons(ret.Name)}}
		}
	}
	for _, name := range sortedKeys(r.is.Inputs) {
		if input := r.is.Inputs[name]; r.mayBeOwed(name, input) && !r.anotherReads(name) && r.unread(name, input) {
			r.refuse("this version does not read %s, which still has records on their way to its stores or outputs: "+
				"run the version that reads it with --until-end first, or start with --abandon %s to do without them, or %s", name, r.queueName(name), rebuild)
		}
	}
	for _, name := range sortedKeys(r.is.Stores) {
		store, own := r.is.Stores[name], r.graph.Store(name)
		if own != nil && own.Changelog != nil || !store.Kind.IsWork() || store.Abandoned || r.is.isOfQuery(name) || r.anotherHas(name) || !r.hasWork(name, store) {
			continue
		}
		work, finish := "timers set or windows open", "run the version that has it with --drain first"
		switch {
		case store.Kind == plan.Calls:
			work, finish = "calls pending", "run the version that has it with --until-end first"
		case store.Kind == plan.Paused:
			work, finish = "a record half processed", "run the version that has it with --until-end first"
		case store.Split == plan.ByTask && store.Kind == plan.Windows:
			work, finish = "records that wait for their window to fill", "let the version that has it run until they have been evaluated"
		case strings.Contains(store.Settings, "wall clock"):
			work, finish = "timers set", "let the version that has it run until they have fired"
		}
		main := r.mainStore(name)
		if r.was.Stores[main] != nil && r.was.Stores[main].Kind == plan.Windows {
			finish = fmt.Sprintf("give its store kstore.RenamedFrom(%q) if it has been renamed, or %s", main, finish)
		}
		r.refuse("this version lacks %q, which has %s: %s, or start with --abandon %s to do without them, or %s", main, work, finish, main, rebuild)
	}
}

// mayBeOwed holds for a queue that leads nowhere known, as a handler can have effects of its own.
func (r *review) mayBeOwed(name string, input *Input) bool {
	q := input.Queue
	if q == nil || q.Abandoned || r.reads(name) {
		return false
	}
	if retired := q.Name == "" && input.ID == ""; retired && r.allPositions()[name] == nil {
		return false // by version 1, and so long ago that its offsets have expired
	}
	return q.Way.leadsTo(r.graph) || len(q.Way.Behind) == 0
}

func (r *review) hasWork(name string, store *Store) bool {
	ends, counts := r.ends(r.changelog(name)), everyEntry
	if store.Kind == plan.Timers && store.Split == "" { // version 1 did not tell a ticker from other timers
		counts = func(key, _ []byte) bool { return !task.IsTick(key) }
	}
	if slices.Equal(ends, store.EmptyAt) || !r.holds(r.changelog(name), counts) {
		r.is.Stores[name].EmptyAt = ends
		return false
	}
	return true
}

func (r *review) anotherReads(topic string) bool {
	return r.anotherMember(func(report *assign.Report) bool {
		return slices.ContainsFunc(report.Stages, func(s assign.Stage) bool { return s.Inputs[topic] > 0 })
	})
}

func (r *review) anotherHas(store string) bool {
	return r.anotherMember(func(report *assign.Report) bool { return slices.Contains(report.Stores, store) })
}
