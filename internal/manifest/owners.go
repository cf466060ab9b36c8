package manifest

import (
	"cmp"
	"context"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/names"
)

// newlyClaimed returns the internal topics of a graph that the manifest does not yet own.
func newlyClaimed(stored *Manifest, g *plan.Graph) (claimed []string) {
	var owned []string
	if stored != nil && !stored.Migrating() {
		owned = stored.InternalTopics(g.App.ID)
	}
	for _, t := range g.TopicsWhere((*plan.Topic).IsInternal) {
		if !slices.Contains(owned, t.Kafka) {
			claimed = append(claimed, t.Kafka)
		}
	}
	return claimed
}

// A registry finds the other apps that own topics. App "x" with the store "eu-counts" and
// app "x-eu" with "counts" would share a changelog, so any app whose ID begins a topic's
// name could be its owner.
type registry struct {
	cluster kafka.Cluster
	owned   map[string][]string // by app
}

func newRegistry(cluster kafka.Cluster, self plan.App) registry {
	return registry{cluster, map[string][]string{self.ID: nil}}
}

// ownerOf returns "" if no other app has the topic.
func (r registry) ownerOf(ctx context.Context, topic string) (string, error) {
	for i, c := range topic {
		id := topic[:i]
		if c != '-' || id == "" {
			continue
		}
		if _, known := r.owned[id]; !known {
			other, err := Read(ctx, r.cluster, plan.App{Manifest: id + "-" + names.Manifest})
			switch {
			case err != nil && !kafka.Refused(err):
				return "", err
			case err != nil, other.Manifest == nil: // one that cannot be read is not known to be an app's
				r.owned[id] = nil
			default:
				r.owned[id] = other.InternalTopics(id)
			}
		}
		if slices.Contains(r.owned[id], topic) {
			return id, nil
		}
	}
	return "", nil
}

func checkOwners(ctx context.Context, cluster kafka.Cluster, app plan.App, topics []string) error {
	others := newRegistry(cluster, app)
	for _, topic := range topics {
		switch owner, err := others.ownerOf(ctx, topic); {
		case err != nil:
			return err
		case owner != "":
			return refuse("%s belongs to the app %s: give the store or the repartition another name, or give another --app-id", topic, owner)
		}
	}
	return nil
}

// Deletable returns, in order, those of some topics that exist and are no other app's.
func Deletable(ctx context.Context, cluster kafka.Cluster, app plan.App, topics []string) (deletable []string, _ error) {
	others := newRegistry(cluster, app)
	for _, name := range slices.Compact(slices.Sorted(slices.Values(topics))) {
		topic := &plan.Topic{Kafka: name}
		owner, err := others.ownerOf(ctx, name)
		if err := cmp.Or(err, kafka.Find(ctx, cluster, topic)); err != nil {
			return nil, err
		}
		if owner == "" && kafka.Exists(topic) {
			deletable = append(deletable, name)
		}
	}
	return deletable, nil
}
