package plan

// A running result replaces the last one of its key, and so does a table's change. To add
// those up as if they were events counts each version, since a merge has no inverse. To drop
// one on its way to a table leaves the version before it there. Both are refused, unless
// the user says that every version is meant.

// Revisions says what a node's records are, given what it takes.
type Revisions uint8

// The kinds.
const (
	PassesRevisions Revisions = iota // the same
	GivesEvents                      // none replaces another, or that is the user's affair
	GivesRevisions
)

// These resources set Node.Revisions and Node.Aggregates.
var (
	Revising         Resource = Declare(func(_ *Graph, n *Node) { n.Revisions = GivesRevisions })
	PassingRevisions Resource = Declare(func(_ *Graph, n *Node) { n.Revisions = PassesRevisions })
	Aggregating      Resource = Declare(func(_ *Graph, n *Node) { n.Aggregates = true })
)

func (g *Graph) checkRevisions() {
	const orEvery = "or, if every version is meant, put EveryVersion between the two"
	for _, n := range g.Nodes {
		dropsRows := n.Drops && n.FeedsTable
		if !n.Aggregates && !dropsRows {
			continue
		}
		switch source := n.reviser(); {
		case source == nil:
		case n.Aggregates:
			g.Refuse("%q would count every version of the results of %q, each of which replaces the last of its key: "+
				"make them a table with ToTable, and use tables.GroupBy with tables.Sum, Count or Aggregate; %s", n.Label, source.Label, orEvery)
		default:
			g.Refuse("%q would drop versions of the results of %q, and the table after it would keep a row that no longer passes: "+
				"make the table first, and use tables.Filter; %s", n.Label, source.Label, orEvery)
		}
	}
}

// reviser returns a node whose revisions reach this one, or nil.
func (n *Node) reviser() *Node {
	above := Reach(n.Previous(), func(at *Node) []*Node {
		if at.Revisions != PassesRevisions {
			return nil
		}
		return at.Previous()
	})
	return find(above, func(at *Node) bool { return at.Revisions == GivesRevisions })
}
