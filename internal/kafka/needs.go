package kafka

import (
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/internal/plan"
)

// A keeping is which of a topic's records must stay.
type keeping int

const (
	anything   keeping = iota // the user decides
	everyInput                // a replay wants them all, but the app is right without
	onlyCopies                // all, unless the user sets a limit
	letters                   // the same, and whatever their keys
	unread                    // until Weir trims them; they have no keys
	lastOfKey                 // for ever; the topic must be compacted, or a restore would have no bound
	notes                     // each key's last for ever, in a topic that stays small either way
)

// A Need is what Weir asks of one topic.
type Need struct {
	topic *plan.Topic
	keeps keeping
	// uses has what the user must be allowed on it.
	uses []kmsg.ACLOperation
	// stamped says that its records' timestamps are Weir's to set.
	stamped bool
	// leastBytes is the max.message.bytes below which it cannot work, or zero if it is not written.
	leastBytes int
	// holds has the topics whose largest record it should take, with what that gains on the way.
	holds []*plan.Topic
	gain  int
	// pairs says that it may hold two of those as one, and ifLarge that Kafka's default will do for the usual size.
	pairs, ifLarge bool
	segmentBytes   int
}

const (
	// A producer makes batches of this size whatever the limit.
	leastBatchBytes = 512
	// One task's watermark in a repartition. Those of an instance are one record.
	announcementBytes = 64
)

// NeedsOf returns what a graph asks of some of its topics, each after those that it holds.
func NeedsOf(g *plan.Graph, match func(*plan.Topic) bool) (needs []Need) {
	for _, t := range slices.Concat(
		g.TopicsWhere((*plan.Topic).IsInput),
		g.TopicsWhere(func(t *plan.Topic) bool { return !t.IsInput() && !t.IsInternal() }),
		g.TopicsWhere((*plan.Topic).IsInternal),
	) {
		if match(t) {
			needs = append(needs, needOf(g, t))
		}
	}
	return needs
}

// NeedsOfLoad returns what a command that only feeds a graph asks of its inputs and outputs.
func NeedsOfLoad(g *plan.Graph) []Need {
	needs := NeedsOf(g, func(t *plan.Topic) bool { return !t.IsInternal() })
	for i := range needs {
		needs[i].uses = nil
	}
	return needs
}

// NotesNeed is for a topic in which Weir keeps its own books, in records of up to that size.
func NotesNeed(t *plan.Topic, recordBytes int) Need {
	// Compaction does not touch the newest segment, which every reader goes through.
	return Need{
		topic: t, keeps: notes, uses: []kmsg.ACLOperation{kmsg.ACLOperationRead, kmsg.ACLOperationWrite},
		leastBytes: recordBytes + leastBatchBytes, segmentBytes: 4 << 20,
	}
}

// Holding returns the need of a topic that must also take the records of one with that limit.
func (n Need) Holding(maxRecordBytes int) Need {
	if maxRecordBytes > defaultMaxRecordBytes {
		n.holds = append(slices.Clip(n.holds), &plan.Topic{Limits: plan.Limits{MaxRecordBytes: maxRecordBytes}})
		n.ifLarge = false
	}
	return n
}

// Topic returns the one that the need is of.
func (n Need) Topic() *plan.Topic { return n.topic }

func needOf(g *plan.Graph, t *plan.Topic) Need {
	n := Need{topic: t, stamped: len(t.Writers) > 0 && (t.Stamped || g.App.StampInputTime)}
	if t.IsInternal() || t.Reader != nil {
		n.uses = append(n.uses, kmsg.ACLOperationRead)
	}
	if t.IsInternal() || len(t.Writers) > 0 {
		n.uses, n.leastBytes = append(n.uses, kmsg.ACLOperationWrite), leastBatchBytes
	}
	switch {
	case t == g.DeadLetters || t == g.Late:
		n.keeps, n.leastBytes, n.holds, n.gain = letters, leastLetterBytes(g), g.TopicsWhere((*plan.Topic).IsInput), 16<<10
		n.pairs = t == g.DeadLetters && slices.ContainsFunc(g.Nodes, func(node *plan.Node) bool { return node.Pairs })
	case t.IsQueue():
		n.keeps = unread
	case t.IsInternal():
		n.keeps = lastOfKey
	case holdsOnlyCopies(g, t):
		n.keeps = onlyCopies
	case t.IsInput():
		n.keeps = everyInput
	}
	if t.IsInternal() {
		n.segmentBytes, n.gain = 64<<20, 4<<10 // neither trimming nor compaction touches the newest
	}
	switch {
	case t.Role == plan.Resend:
		n.holds = []*plan.Topic{g.DeadLetters}
	case t.Carries != nil:
		n.holds = []*plan.Topic{t.Carries}
	case t.Backs != nil && t.Backs.Shelves != nil:
		n.holds = []*plan.Topic{t.Backs.Shelves}
	case t.Role == plan.Repartition, t.Role == plan.Changelog:
		n.holds, n.ifLarge = g.TopicsWhere((*plan.Topic).IsInput), true
	}
	for _, stage := range g.Stages {
		if t.Role == plan.Repartition && slices.ContainsFunc(t.Writers, func(w *plan.Node) bool { return w.Stage == stage }) {
			n.leastBytes += announcementBytes * int(stage.Partitions)
		}
	}
	return n
}

// leastLetterBytes allows for a letter that is cut down to its headers. Its reason takes a
// quarter of the limit, and the others name a topic, a step and the app.
func leastLetterBytes(g *plan.Graph) int {
	longest := 0
	for _, t := range g.Topics {
		longest = max(longest, len(t.Kafka))
	}
	return (leastBatchBytes + 3*longest) * 4 / 3
}

// creationConfigs returns what the topic must be created with, and what it had better be.
func (n Need) creationConfigs() (musts, wishes configs) {
	musts, wishes = configs{}, configs{}
	keepAll := func(c configs, policy string) {
		c[cleanupPolicy], c[retentionMillis], c[retentionBytes] = policy, unlimited, unlimited
	}
	switch n.keeps {
	case anything:
	case everyInput:
		keepAll(wishes, "delete")
	case onlyCopies, letters, unread:
		keepAll(musts, "delete")
	case lastOfKey, notes:
		// With no limits, it loses nothing even if "delete" is added to its policy.
		musts[cleanupPolicy], wishes[retentionMillis], wishes[retentionBytes] = "compact", unlimited, unlimited
	}
	if n.stamped {
		musts[timestampType] = "CreateTime"
	}
	if n.segmentBytes > 0 {
		wishes[segmentBytes] = strconv.Itoa(n.segmentBytes)
	}
	largest := 0
	if n.keeps == letters {
		largest = defaultMaxRecordBytes
	}
	for _, held := range n.holds {
		largest = max(largest, held.MaxRecordBytes)
	}
	if n.pairs {
		largest *= 2
	}
	if largest > 0 && (!n.ifLarge || largest > defaultMaxRecordBytes) {
		wishes[maxMessageBytes] = strconv.Itoa(largest + n.gain)
	}
	return musts, wishes
}
