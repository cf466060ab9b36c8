package manifest

import (
	"slices"

	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// noteUnmarked keeps track of the app's own records that a replay could not recognize.
// They are marked only by a version that reads the topic too.
func (r *review) noteUnmarked() {
	for _, t := range r.graph.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInternal() }) {
		if t.Reader == nil && len(t.Writers) > 0 && !slices.Contains(r.is.Outputs, t.Kafka) {
			r.is.Outputs = append(r.is.Outputs, t.Kafka)
		}
		input := r.is.Inputs[t.Kafka]
		switch {
		case input == nil:
		case t.Reader == nil && len(t.Writers) > 0:
			input.Unmarked = new(Unmarked)
		case t.Reader == nil:
		case slices.Contains(r.is.Outputs, t.Kafka), t.IsReadBack() && r.was.Migrating():
			input.Unmarked = new(Unmarked)
			r.is.Outputs = slices.DeleteFunc(r.is.Outputs, func(name string) bool { return name == t.Kafka })
		}
		if t.Reader != nil && input.Unmarked != nil && input.Unmarked.Below == nil && !r.anotherVersionRuns() {
			input.Unmarked.Below = r.ends(t.Kafka)
		}
	}
}

func (r *review) anotherVersionRuns() bool {
	own := Fingerprint(r.graph)
	return r.anotherMember(func(report *assign.Report) bool { return report.Fingerprint != own })
}

func (r *review) noteSinks() {
	whole := map[string]bool{}
	for name := range r.was.Sinks {
		whole[name] = false // unless this version has it
	}
	for _, n := range r.graph.Nodes {
		if !n.Commits {
			continue
		}
		name, topic := n.Stores[0].Name, n.Parents[0].Topic
		was, known := r.was.Sinks[name]
		if !known {
			now, atFirst := r.progress(topic.Kafka)
			was = r.was.Migrating() && r.was.Stores[name] != nil || r.was.isNew() || slices.Equal(now, atFirst)
		}
		whole[name] = was && !topic.IsReadBack()
	}
	r.is.Sinks = whole
}

// noteFloors keeps an operator's watermark from falling when it gains an input, which has
// none or an old one. That input begins at the watermark that the others had reached.
func (r *review) noteFloors() {
	isOld := func(t *plan.Topic) bool {
		return r.was.Input(t.Carried()).Stage != "" && !r.was.Input(t.Carried()).Dropped
	}
	for name, input := range r.is.Inputs {
		input.Dropped = !r.reads(name)
	}
	for _, t := range r.graph.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil && t.Reader.Timed && !isOld(t) }) {
		floors := slices.Repeat([]int64{record.NoTime}, int(t.Partitions))
		for _, n := range t.Reader.Stage.Nodes {
			old := slices.DeleteFunc(inputsOf([]*plan.Node{n}), func(t *plan.Topic) bool { return !isOld(t) })
			if !n.Timed || !t.Reader.Reaches(n) || len(old) == 0 {
				continue
			}
			r.needSolitude("adds %s to steps that use event time", t.Kafka)
			for partition := range floors {
				floors[partition] = max(floors[partition], r.watermarkOf(old, int32(partition)))
			}
			r.is.Inputs[t.Kafka].Floors, t.Floors = floors, floors
		}
	}
}

// noteGrowth has the partitions that an input has gained begin at the lowest watermark of
// the others. Windows have closed by that.
func (r *review) noteGrowth() {
	for _, t := range r.graph.TopicsWhere((*plan.Topic).HasClock) {
		had := r.was.Input(t).Partitions
		if had == 0 || had >= t.Partitions {
			continue
		}
		floors := slices.Repeat([]int64{record.NoTime}, int(had))
		copy(floors, t.Floors)
		lowest := r.watermarkOf([]*plan.Topic{{Kafka: t.Kafka, Partitions: had}}, -1)
		t.Floors = append(floors, slices.Repeat([]int64{lowest}, int(t.Partitions-had))...)
		r.is.Inputs[t.Kafka].Floors = t.Floors
	}
}

// watermarkOf returns the lowest that some topics have in a task or, if they have no
// partition there, in any.
func (r *review) watermarkOf(topics []*plan.Topic, task int32) int64 {
	var inTask, inAny []int64
	for _, t := range topics {
		for partition := range t.Partitions {
			watermark := r.was.Input(t).Floor(partition)
			if p, ok := r.position(t.Kafka, partition); ok {
				watermark = max(watermark, p.Watermark)
			}
			if inAny = append(inAny, watermark); partition == task {
				inTask = append(inTask, watermark)
			}
		}
	}
	if inTask == nil {
		return slices.Min(inAny)
	}
	return slices.Min(inTask)
}

// noteBackups stands in for the backups of positions that version 1 did not write, or that
// have been deleted, with their topic or by retention.
func (r *review) noteBackups() {
	topic := r.graph.Backups
	if topic == nil {
		return
	}
	starts, _ := r.boundsOf(topic.Kafka)
	deleted := r.was.BackupsID != "" && r.was.BackupsID != idOf(r.topic(topic.Kafka))
	if !r.was.Migrating() && !deleted && (len(starts) == 0 || starts[0] == 0) {
		return
	}
	r.is.Unbacked, r.is.Backups = true, map[string]string{}
	for name := range r.is.Inputs {
		for partition := range r.allPositions()[name] {
			if p, ok := r.position(name, partition); ok && !p.Bare {
				r.is.Backups[wire.BackupKey(name, partition)] = string(p.Backup())
			}
		}
	}
}
