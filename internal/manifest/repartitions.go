package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// A record in a repartition is half processed. Its input is committed, so nothing will
// make it again, and the rest of its way is up to whichever version reads it.
//
// A version that lacks the repartition loses nothing if that leads only to stores and
// outputs that it lacks too. A branch has been added or removed, and the versions may
// come and go as they like. If it leads to one that the version has, the records are
// owed to it, and it may run only beside a version that reads them.
//
// If two versions share a repartition and write an output on opposite sides of it, a
// record that one writes and the other reads reaches that output twice or never. Such a
// change needs the repartition empty, and no other instance running.

// destinationsOf returns Kafka's names for the topics and changelogs that a stage writes
// from one of its inputs.
func destinationsOf(input *plan.Topic) []string {
	found, seen := map[string]bool{}, map[*plan.Node]bool{}
	var visit func(*plan.Node)
	visit = func(n *plan.Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		for _, store := range n.Stores {
			found[store.Changelog.Kafka] = true
		}
		if n.Kind == plan.Sink {
			found[n.Topic.Kafka] = true
		}
		for _, edge := range n.Edges {
			visit(edge.To)
		}
	}
	visit(input.Reader)
	return slices.Sorted(maps.Keys(found))
}

// behind returns all that a repartition leads to, through any others.
func (m *Manifest) behind(repartition string) []string {
	found, repartitions := []string{repartition}, m.repartitions()
	for i := 0; i < len(found); i++ {
		for _, next := range m.Destinations[found[i]] {
			if slices.Contains(repartitions, found[i]) && !slices.Contains(found, next) {
				found = append(found, next)
			}
		}
	}
	return found[1:]
}

// movedAcross returns something that is behind a repartition in one version, and that
// the other writes from somewhere else instead; or "".
func movedAcross(repartition string, one, other *Manifest) string {
	for _, destination := range one.behind(repartition) {
		if slices.Contains(other.behind(repartition), destination) {
			continue
		}
		for input := range other.Inputs {
			if slices.Contains(other.Destinations[input], destination) && !slices.Contains(one.Destinations[input], destination) {
				return destination
			}
		}
	}
	return ""
}

func (a admission) checkMoves(ctx context.Context, m, stored *Manifest) error {
	for _, name := range m.repartitions() {
		_, known := stored.Destinations[name]
		moved := cmp.Or(movedAcross(name, m, stored), movedAcross(name, stored, m))
		if !known || moved == "" {
			continue
		}
		change := fmt.Sprintf("this version moves %s across %s", moved, name)
		if err := a.checkAlone(ctx, change); err != nil {
			return err
		}
		unread, err := stored.hasUnread(ctx, a.cluster, a.graph.App.ID, name)
		if err != nil {
			return err
		}
		if unread {
			return refuse("%s, which still has records: run the other version with --until-end first, or %s", change, rebuild)
		}
	}
	return nil
}

// owing returns the repartitions that a graph does not read, and whose records it may
// be owed. It may be owed those that lead nowhere known: a handler can have effects of
// its own, and an older manifest does not say.
func (m *Manifest) owing(g *plan.Graph) []string {
	has := func(name string) bool {
		return slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool { return t.Kafka == name })
	}
	return slices.DeleteFunc(m.repartitions(), func(name string) bool {
		behind := m.behind(name)
		return has(name) || len(behind) > 0 && !slices.ContainsFunc(behind, has)
	})
}

// CheckOwed refuses to go on if a graph is owed records that no other member will read.
// Any other error means that it cannot tell yet.
func (m *Manifest) CheckOwed(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, instanceID string) error {
	for _, name := range m.owing(g) {
		read, err := readByAnother(ctx, cluster, g.App.ID, instanceID, name)
		if err != nil {
			return err
		}
		if read {
			continue
		}
		unread, err := m.hasUnread(ctx, cluster, g.App.ID, name)
		if err != nil {
			return err
		}
		if unread {
			return refuse("this version does not read %s, which still has records on their way to its stores or outputs: "+
				"run the version that reads it with --until-end first, or %s", name, rebuild)
		}
	}
	return nil
}

func readByAnother(ctx context.Context, cluster kafka.Cluster, appID, instanceID, topic string) (bool, error) {
	described, err := group.Describe(ctx, cluster, appID)
	for _, m := range described.Members {
		switch {
		case m.Instance == instanceID:
		case m.Report.Version == 0:
			err = errors.New("the group is rebalancing, and does not say what its members read")
		case slices.ContainsFunc(m.Report.Stages, func(s assign.Stage) bool { return s.Inputs[topic] > 0 }):
			return true, nil
		}
	}
	return false, err
}

func (m *Manifest) hasUnread(ctx context.Context, cluster kafka.Cluster, appID, name string) (bool, error) {
	topic := &plan.Topic{Kafka: name}
	if err := kafka.Find(ctx, cluster, topic); err != nil {
		return false, err
	}
	bounds, err := kafka.BoundsOf(ctx, cluster, []*plan.Topic{topic})
	if err != nil {
		return false, err
	}
	committed, err := group.AllOffsets(ctx, cluster, appID)
	if err != nil {
		return false, err
	}
	if committed[name] == nil && slices.Contains(m.Retired, name) { // so long ago that its offsets have expired
		return false, nil
	}
	for partition := range topic.Partitions {
		from := max(committed[name][partition], bounds.Starts[topic][partition])
		if value, err := firstValue(ctx, cluster, topic, partition, from, bounds.Ends[topic][partition]); value != nil || err != nil {
			return value != nil, err
		}
	}
	return false, nil
}
