package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// describeStore returns a store as a graph has it.
func describeStore(g *plan.Graph, s *plan.Store) *Store {
	described := &Store{
		Kind: s.Kind, Split: s.Split, Keys: s.Keys.Encoding, Values: s.Values.Encoding, Settings: s.Settings, Emits: s.Emits, TTL: s.TTL,
		Inputs: map[string]Placement{}, Way: wayOf(g, usersOf(s)),
	}
	if h := s.History; h != nil && h.Recode != nil {
		described.Layout = h.Layout
	}
	for _, t := range inputsOf(usersOf(s)) {
		var placement Placement
		switch follows := s.Follows(t) || t.Carried().Role == plan.Repartition && s.Kind != plan.Ticks && s.Kind != plan.Shelf; {
		case follows && t.Home != nil:
			placement = placementOf(t.Home)
		case follows:
			placement = Placement{Width: t.Partitions, Grouping: t.Grouping, Keys: t.Keys.Encoding}
		}
		described.Inputs[t.Carried().Kafka] = placement
	}
	return described
}

// usersOf returns the nodes that have a store. For a table the first is its writer.
func usersOf(s *plan.Store) []*plan.Node {
	if s.Kind == plan.Shelf {
		return []*plan.Node{s.Shelves.Reader}
	}
	return slices.DeleteFunc(slices.Clone(s.Stage.Nodes), func(n *plan.Node) bool { return !slices.Contains(n.Stores, s) })
}

// inputsOf returns the topics whose records reach some nodes of one stage.
func inputsOf(nodes []*plan.Node) []*plan.Topic {
	return slices.DeleteFunc(slices.Clone(nodes[0].Stage.Inputs), func(t *plan.Topic) bool { return !slices.ContainsFunc(nodes, t.Reader.Reaches) })
}

// Fingerprint is the same for two graphs if they have the same tasks and stores.
func Fingerprint(g *plan.Graph) string {
	hash := sha256.New()
	for _, stage := range g.Stages {
		fmt.Fprintln(hash, stage.Name, stage.Partitions)
		for _, t := range stage.Inputs {
			fmt.Fprintln(hash, t.Kafka, t.Partitions, t.IsReadBack())
		}
		for _, s := range stage.Stores {
			described := describeStore(g, s)
			for name, placement := range described.Inputs {
				placement.Rules = 0 // they are learned while the instances run
				described.Inputs[name] = placement
			}
			_ = json.NewEncoder(hash).Encode(map[string]*Store{s.Name: described})
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// versionOf tells one version of an app from another, as far as can be seen from inside it.
func versionOf(g *plan.Graph) string {
	hash := sha256.New()
	build, _ := debug.ReadBuildInfo()
	if build != nil {
		fmt.Fprintln(hash, build)
	}
	for _, n := range g.Nodes {
		switch t := n.Topic; {
		case t == nil:
			fmt.Fprintln(hash, n.Label)
		case t.Role != plan.Resend && t.Carries == nil:
			fmt.Fprintln(hash, t.Kafka, t.Keys.Encoding, t.Values.Encoding)
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}
