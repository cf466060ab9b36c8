package assign

import (
	"cmp"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

type member struct {
	*Report
	assignment *Assignment
	copies     map[plan.TaskID]Copy
	load       int // tasks that it is meant to run, over the stages so far
	room       int // how many more of this stage's
}

// Balance returns an assignment for each report.
//
// It first finds where each task should be: every stage spread evenly, with as
// few moves as can be. Then it takes one safe step there. A task is never given to
// one member while another claims it, and one with state stays where that state
// is until its new owner has a warm copy.
func Balance(reports []Report) []Assignment {
	assignments := make([]Assignment, len(reports))
	members := make([]*member, len(reports))
	version, standbys, partitions := Version, 0, map[string]int32{}
	for i := range reports {
		m := &member{Report: &reports[i], assignment: &assignments[i], copies: map[plan.TaskID]Copy{}}
		for _, c := range m.Copies {
			m.copies[c.Task] = c
		}
		for _, s := range m.Stages {
			partitions[s.Name] = max(partitions[s.Name], s.Partitions)
		}
		members[i], version, standbys = m, min(version, m.Version), max(standbys, m.Standbys)
	}
	slices.SortFunc(members, func(a, b *member) int { return cmp.Compare(a.Instance, b.Instance) })
	owners := findOwners(members)
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		// Members that have not yet seen added partitions are about to restart.
		able := slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return m.stage(name).Partitions < partitions[name] })
		tasks := make([]plan.TaskID, partitions[name])
		for p := range tasks {
			tasks[p] = plan.TaskID{Stage: name, Partition: int32(p)}
		}
		targets := spread(tasks, able, owners)
		for _, id := range tasks {
			if !readElsewhere(id, targets[id], owners) {
				place(id, owners[id], targets[id], able, standbys)
			}
		}
	}
	if standbys > 0 {
		setWatches(members)
	}
	for _, m := range members {
		m.assignment.Version, m.assignment.Fingerprint = version, m.Fingerprint
		m.assignment.Rejoin = slices.ContainsFunc(m.Active, func(id plan.TaskID) bool { return !slices.Contains(m.assignment.Active, id) })
	}
	return assignments
}

// findOwners believes the latest claim. An older one is from a member that missed
// a rebalance, and whose commits the group refuses.
func findOwners(members []*member) map[plan.TaskID]*member {
	owners := map[plan.TaskID]*member{}
	for _, m := range members {
		for _, id := range m.Active {
			if other := owners[id]; other == nil || m.Generation > other.Generation {
				owners[id] = m
			}
		}
	}
	return owners
}

// readElsewhere reports whether one of a task's partitions is claimed under another stage,
// by a member that has yet to hear that its topic is carried. It will join again when it has.
func readElsewhere(id plan.TaskID, target *member, owners map[plan.TaskID]*member) bool {
	for claimed, owner := range owners {
		if claimed.Partition != id.Partition || claimed.Stage == id.Stage || owners[id] != nil {
			continue
		}
		for topic := range owner.stage(claimed.Stage).Inputs {
			if target.stage(id.Stage).Inputs[topic] > id.Partition {
				return true
			}
		}
	}
	return false
}

// spread returns where each task of one stage should end up.
func spread(tasks []plan.TaskID, able []*member, owners map[plan.TaskID]*member) map[plan.TaskID]*member {
	owned := map[*member]int{}
	for _, id := range tasks {
		owned[owners[id]]++
	}
	setRoom(len(tasks), able, owned)
	targets := map[plan.TaskID]*member{}
	give := func(id plan.TaskID, to *member) {
		if targets[id] == nil && to != nil && to.room > 0 && slices.Contains(able, to) {
			targets[id], to.room = to, to.room-1
			owned[owners[id]]--
		}
	}
	// neediest leaves each member the room for what it owns.
	neediest := func(id plan.TaskID) *member {
		return best(able, func(m *member) bool { return m.room > owned[m] }, func(a, b *member) int {
			return cmp.Or(compareCopies(id, a, b), cmp.Compare(a.room-owned[a], b.room-owned[b]))
		})
	}
	for _, id := range tasks { // of the tasks that must move, first those that have a copy to move to
		owner := owners[id]
		if to := neediest(id); to != nil && (owner == nil || owned[owner] > owner.room) && to.hasCopy(id) {
			give(id, to)
		}
	}
	for _, id := range tasks {
		give(id, owners[id])
	}
	for _, id := range tasks {
		give(id, neediest(id))
	}
	return targets
}

// setRoom gives the tasks that do not divide evenly to those with the least to do.
func setRoom(tasks int, able []*member, owned map[*member]int) {
	order := slices.Clone(able)
	slices.SortStableFunc(order, func(a, b *member) int { return cmp.Or(cmp.Compare(a.load, b.load), cmp.Compare(owned[b], owned[a])) })
	for i, m := range order {
		m.room = tasks / len(order)
		if i < tasks%len(order) {
			m.room++
		}
		m.load += m.room
	}
}

// place takes a task one step towards its target, and gives it its standbys.
func place(id plan.TaskID, owner, target *member, able []*member, standbys int) {
	stateful := target.stage(id.Stage).Stateful
	cold := stateful && !target.copies[id].Warm
	var active *member // none while the owner gives it up
	switch {
	case owner == target, owner != nil && cold && slices.Contains(able, owner):
		active = owner
	case owner == nil:
		active = target
		if freshest := best(able, nil, func(a, b *member) int { return compareCopies(id, a, b) }); cold && compareCopies(id, freshest, target) > 0 {
			active = freshest
		}
	}
	if active != nil {
		active.assignment.Active = append(active.assignment.Active, id)
	}
	taken := []*member{active}
	if stateful && active != target {
		target.assignment.Standby, taken = append(target.assignment.Standby, id), append(taken, target)
		if cold && active != nil {
			target.assignment.Warming = append(target.assignment.Warming, id)
		}
	}
	for len(taken) <= standbys {
		m := best(able, func(m *member) bool { return m.stage(id.Stage).Stateful && !slices.Contains(taken, m) }, func(a, b *member) int {
			return cmp.Or(compareCopies(id, a, b), cmp.Compare(len(b.assignment.Standby), len(a.assignment.Standby)))
		})
		if m == nil {
			return
		}
		m.assignment.Standby, taken = append(m.assignment.Standby, id), append(taken, m)
	}
}

func (m *member) hasCopy(id plan.TaskID) bool { return m.copies[id].Warm || m.copies[id].Offset > 0 }

func compareCopies(id plan.TaskID, a, b *member) int {
	ca, cb := a.copies[id], b.copies[id]
	switch {
	case ca.Warm && cb.Warm:
		return 0 // their offsets differ only by when they spoke
	case ca.Warm:
		return 1
	case cb.Warm:
		return -1
	}
	return cmp.Compare(ca.Offset, cb.Offset)
}

// best returns the first of the greatest members that are eligible, or nil.
func best(members []*member, eligible func(*member) bool, compare func(a, b *member) int) (found *member) {
	for _, m := range members {
		if (eligible == nil || eligible(m)) && (found == nil || compare(m, found) > 0) {
			found = m
		}
	}
	return found
}
