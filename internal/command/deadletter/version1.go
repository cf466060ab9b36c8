package deadletter

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A letter of version 1 names no step. It has the record as it was read, and its reason
// begins with the operator that failed.

// placeVersion1 gives a letter its step, and returns Waiting if it can be resent there.
func placeVersion1(g *plan.Graph, l *letter.Letter) State {
	failed, _, _ := strings.Cut(l.Reason, ": ")
	first := plan.App{ID: g.App.ID} // it knew no other generation
	from := g.TopicsWhere(func(t *plan.Topic) bool {
		return t.Kafka == l.Topic || t.IsInternal() && first.TopicName(t.Role, t.Name) == l.Topic
	})
	switch call, isCall := strings.CutPrefix(failed, "async "); {
	case l.Partition < 0:
		return Foreign
	case l.Offset == letter.NoOffset && isCall:
		l.Step = plan.Entry{Kind: plan.CallEntry, Name: call}.String()
	case l.Offset == letter.NoOffset:
		if len(from) == 0 || from[0].Backs == nil || l.Value != nil {
			return Timer
		}
		entry := plan.Entry{Kind: plan.TimerEntry, Name: from[0].Name}
		node := g.Entrance(entry).Node
		if node == nil || slices.ContainsFunc(node.Stores, func(s *plan.Store) bool { return s.Kind == plan.Windows }) {
			return Timer // the window that it was for has been swept
		}
		l.Step = entry.String()
	case len(from) == 0 || from[0].Reader == nil, from[0].Role == plan.Repartition && strings.HasSuffix(l.Reason, wire.ErrMalformed.Error()):
		return Foreign
	default:
		l.Step = from[0].Entry().String()
		if isPartial(cmp.Or(from[0].Carrier, from[0]).Reader, failed) {
			return Partial
		}
	}
	return Waiting
}

// isPartial reports whether a record failed at an asynchronous step or after it, and had
// done more on its way there than to become that one call.
func isPartial(source *plan.Node, failed string) bool {
	isCall := func(n *plan.Node) bool { return len(n.Stores) > 0 && n.Stores[0].Kind == plan.Calls }
	nodes := source.Stage.Nodes
	i := slices.IndexFunc(nodes, func(n *plan.Node) bool { return n.Label == failed })
	if i < 0 || !slices.ContainsFunc(nodes, func(n *plan.Node) bool { return isCall(n) && source.Reaches(n) && n.Reaches(nodes[i]) }) {
		return false
	}
	// It is undone back to the last such step, so all before that must be a plain chain.
	for n := source; slices.ContainsFunc(nodes, func(c *plan.Node) bool { return c != n && isCall(c) && n.Reaches(c) && c.Reaches(nodes[i]) }); n = n.Edges[0].To {
		if len(n.Edges) > 1 || n.Expands {
			return true
		}
	}
	return false
}

// needsSearch reports whether a letter is a change that its table cannot order.
func (h *held) needsSearch() bool {
	return h.FeedsTable && h.Node.Kind == plan.Source && h.Node.Topic.Feeds == nil && (h.version1 || h.Checked > 0)
}

// A search finds the changes that came after some letters in one partition.
type search struct {
	from, end int64
	last      map[string]int64 // the offset of each of their keys' last record
	lastOfAny int64
}

type partitionOf struct {
	topic     *plan.Topic
	partition int32
}

type searches map[partitionOf]*search

func (s searches) add(h *held) {
	at := partitionOf{h.Node.Topic, h.Partition}
	if s[at] == nil {
		s[at] = &search{from: h.Offset, last: map[string]int64{}}
	}
	s[at].from, s[at].last[string(h.Key)] = min(s[at].from, h.Offset), 0
}

func (s searches) run(ctx context.Context, cluster kafka.Cluster) error {
	for at, search := range s {
		if at.topic.IsInternal() || at.partition >= at.topic.Partitions { // it has been trimmed, or replaced
			continue
		}
		bounds, err := kafka.AwaitBounds(ctx, cluster, []*plan.Topic{at.topic})
		if err != nil {
			return err
		}
		start := bounds.Starts[at.topic][at.partition]
		search.from, search.end = max(search.from, start), bounds.Ends[at.topic][at.partition]
		for raw, err := range kafka.Records(ctx, cluster, at.topic, at.partition, search.from, search.end) {
			if err != nil {
				return err
			}
			if _, wanted := search.last[string(raw.Key)]; wanted {
				search.last[string(raw.Key)] = raw.Offset
			}
			search.lastOfAny = raw.Offset
		}
	}
	return nil
}

// order tells a letter whether its table has had a newer change, and reports whether that is known.
func (s searches) order(h *held) bool {
	search := s[partitionOf{h.Node.Topic, h.Partition}]
	if search == nil || search.end == 0 || h.Topic != h.Node.Topic.Kafka {
		return false
	}
	carrier := h.Node.Topic.Carrier
	source := cmp.Or(carrier, h.Node.Topic).Reader
	rekeyed := slices.ContainsFunc(source.Stage.Nodes, func(n *plan.Node) bool { return n.Rekeys && n.FeedsTable && source.Reaches(n) })
	h.Checked = search.end
	if !rekeyed && search.last[string(h.Key)] > h.Offset {
		h.Action = letter.Superseded
		return true
	}
	// If the input is carried or the key has moved, its newer change may be in a partition that was not searched.
	return carrier == nil && h.Task == h.Partition && search.from <= h.Offset+1 && (!rekeyed || search.lastOfAny <= h.Offset)
}

type identity [sha256.Size]byte

func identityOf(r *record.Raw) identity {
	return sha256.Sum256(fmt.Appendf(nil, "%d %q %q %t %t %q", r.Time, r.Key, r.Value, r.Key == nil, r.Value == nil, r.Headers))
}

// Copies returns the offsets in the inputs at which version 1 resent the letters of
// records that a replay will read again. A copy is its record to the millisecond, and
// comes after it. The graph must be located.
func Copies(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, stored *manifest.Snapshot, starts kafka.Offsets) (map[*plan.Topic]map[int32][]int64, error) {
	if !kafka.Exists(g.DeadLetters) {
		return nil, nil
	}
	b, err := readBox(ctx, cluster, g, stored)
	if err != nil || b.progress.next == nil {
		return nil, err
	}
	resent, first := map[partitionOf]map[identity]int{}, map[partitionOf]int64{}
	for h, err := range b.letters(ctx, Filter{}) {
		if err != nil {
			return nil, err
		}
		if h.Node == nil || h.Node.Kind != plan.Source || !b.progress.resentToInput(h) {
			continue
		}
		at := partitionOf{h.Node.Topic, h.Partition}
		if int(h.Partition) >= len(starts[at.topic]) || h.Offset < starts[at.topic][h.Partition] {
			continue
		}
		if resent[at] == nil {
			resent[at], first[at] = map[identity]int{}, h.Offset
		}
		resent[at][identityOf(&h.Raw)]++
		first[at] = min(first[at], h.Offset)
	}
	copies := map[*plan.Topic]map[int32][]int64{}
	for at, counts := range resent {
		offsets, err := findCopies(ctx, cluster, at, first[at], counts)
		if err != nil {
			return nil, err
		}
		if copies[at.topic] == nil {
			copies[at.topic] = map[int32][]int64{}
		}
		copies[at.topic][at.partition] = offsets
	}
	return copies, nil
}

func findCopies(ctx context.Context, cluster kafka.Cluster, at partitionOf, from int64, counts map[identity]int) (copies []int64, _ error) {
	bounds, err := kafka.AwaitBounds(ctx, cluster, []*plan.Topic{at.topic})
	if err != nil {
		return nil, err
	}
	alike := map[identity][]int64{}
	for raw, err := range kafka.Records(ctx, cluster, at.topic, at.partition, from, bounds.Ends[at.topic][at.partition]) {
		if err != nil {
			return nil, err
		}
		if id := identityOf(raw); counts[id] > 0 {
			alike[id] = append(alike[id], raw.Offset)
		}
	}
	for id, offsets := range alike {
		copies = append(copies, offsets[max(1, len(offsets)-counts[id]):]...)
	}
	slices.Sort(copies)
	return copies, nil
}
