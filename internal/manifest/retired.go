package manifest

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/group/assign"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// Another version of the app may have a repartition that this one lacks, with records
// in it that no one has read. Whether that is a loss depends on where they were going.
// If only to stores and outputs that this version lacks too, a branch has been added
// or removed, and the versions may come and go as they like. If to one that this
// version has, the records are owed to it: their input is committed, and nothing will
// make them again. This version may then run only beside one that reads them.

// destinationsOf returns Kafka's names for the changelogs and outputs behind a repartition.
func destinationsOf(repartition *plan.Topic) []string {
	found, seen := map[string]bool{}, map[*plan.Node]bool{}
	var visit func(*plan.Node)
	visit = func(n *plan.Node) {
		if n == nil || seen[n] {
			return
		}
		seen[n] = true
		for _, store := range n.Stores {
			found[store.Changelog.Kafka] = true
		}
		switch {
		case n.Kind != plan.Sink:
		case n.Topic.Role == plan.Repartition:
			visit(n.Topic.Reader)
		default:
			found[n.Topic.Kafka] = true
		}
		for _, edge := range n.Edges {
			visit(edge.To)
		}
	}
	visit(repartition.Reader)
	return slices.Sorted(maps.Keys(found))
}

// owing returns the repartitions that a graph does not read, and whose records it may
// be owed. It may be owed those that lead nowhere known: a handler can have effects of
// its own, and an older manifest does not say.
func (m *Manifest) owing(g *plan.Graph) []string {
	has := func(name string) bool {
		return slices.ContainsFunc(g.Topics, func(t *plan.Topic) bool { return t.Kafka == name })
	}
	return slices.DeleteFunc(m.repartitions(), func(name string) bool {
		destinations, known := m.Destinations[name]
		if !known && slices.Contains(m.Retired, name) {
			return true // it was read to its end before it was retired
		}
		return has(name) || len(destinations) > 0 && !slices.ContainsFunc(destinations, has)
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
		unread, err := hasUnread(ctx, cluster, g.App.ID, name)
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

func hasUnread(ctx context.Context, cluster kafka.Cluster, appID, name string) (bool, error) {
	topic := &plan.Topic{Kafka: name}
	if err := kafka.Find(ctx, cluster, topic); err != nil {
		return false, err
	}
	ends, err := kafka.Ends(ctx, cluster, []*plan.Topic{topic})
	if err != nil {
		return false, err
	}
	committed, err := group.AllOffsets(ctx, cluster, appID)
	for partition, end := range ends[topic] {
		// The last offset is a transaction's marker, which may come after the last read.
		if committed[name][int32(partition)]+1 < end {
			return true, err
		}
	}
	return false, err
}
