package deadletter

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Repair says what to do with the letters that a filter picks.
type Repair struct {
	Filter
	// Discard closes them for good. Otherwise they are resent.
	Discard bool
	// Value, if set, takes the place of the one letter's own.
	Value *Value
}

// A Value is a mended value.
type Value struct {
	Bytes []byte
	// Typed says that a person has typed it, as it would be listed.
	Typed bool
}

// Do carries a repair out on the letters that are there now, and shows those that were open
// once it is committed. Each batch is one transaction with the note of it, so a letter goes
// once however often a repair is cut short.
func (r Repair) Do(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, show func([]Letter) error) error {
	stored, err := manifest.Locate(ctx, cluster, g, nil)
	if err != nil || !kafka.Exists(g.DeadLetters) {
		return err
	}
	if stored.Manifest == nil {
		return fmt.Errorf("%s is missing or empty: run the app first", g.App.Manifest)
	}
	if err := stored.CheckFinished(); err != nil {
		return err
	}
	b, err := openBox(ctx, cluster, g, stored)
	if err != nil {
		return err
	}
	job := &repair{Repair: r, box: b, searches: searches{}}
	if err := job.prepare(ctx); err != nil {
		return err
	}
	return job.send(ctx, show)
}

type repair struct {
	Repair
	*box
	searches searches
	// passedOver has the records of global stores whose letters are being discarded.
	passedOver []passed
}

type passed struct {
	topic     *plan.Topic
	partition int32
	offset    int64
}

// takes reports whether the repair can be done to a letter that is open.
func (r *repair) takes(h *held) bool {
	return r.Discard || h.state == Waiting || r.Value != nil && (h.state == Partial || h.state == Truncated && len(h.Value) > 0)
}

// goesBack reports whether a letter that the repair takes must reach a task. A timer's
// operator may be keeping something for it.
func (r *repair) goesBack(h *held) bool {
	return !r.Discard || h.state == Waiting && plan.ParseEntry(h.Step).Kind == plan.TimerEntry
}

// prepare checks the repair, and then makes the ways back that it needs.
func (r *repair) prepare(ctx context.Context) error {
	if err := r.readFenced(ctx); err != nil {
		return err
	}
	var (
		entries []plan.Entry
		global  bool
		picked  int
	)
	for h, err := range r.letters(ctx, r.Filter) {
		if err != nil {
			return err
		}
		if r.Discard && (h.state == Waiting || h.state == Truncated) && isGlobal(h) {
			r.passedOver = append(r.passedOver, passed{h.Node.Topic, h.Partition, h.Offset})
		}
		if !h.state.isOpen() || !r.takes(h) || !r.goesBack(h) {
			continue
		}
		if err := r.mend(h); err != nil {
			return err
		}
		if entry := plan.ParseEntry(h.Step); !slices.Contains(entries, entry) {
			entries = append(entries, entry)
		}
		if h.needsSearch() {
			r.searches.add(h)
		}
		global, picked = global || isGlobal(h), picked+1
	}
	if r.Value != nil && picked != 1 {
		return fmt.Errorf("a mended value is for one letter, and %d that can be resent are picked: list them, and give one's --id", picked)
	}
	if err := r.searches.run(ctx, r.cluster); err != nil {
		return err
	}
	if err := r.checkTopics(ctx, entries); err != nil {
		return err
	}
	return r.makeWays(ctx, entries, global || len(r.passedOver) > 0)
}

// readFenced reads the progress, and creates nothing.
func (r *repair) readFenced(ctx context.Context) error {
	r.progress = newProgress(r.graph)
	if err := kafka.Find(ctx, r.cluster, r.progress.topic); err != nil || !kafka.Exists(r.progress.topic) {
		return err
	}
	s, err := r.takeOver(ctx) // or an earlier one's open transaction would hold the reading up
	if err != nil {
		return err
	}
	s.close()
	broker, err := kafka.CheckBroker(ctx, r.cluster)
	if err == nil && r.progress.start > 0 && !broker.CompactionMovesStart {
		return fmt.Errorf("retention or DeleteRecords has removed the start of %s, so letters that have been resent would go again: "+
			"run `replay`, which closes them all, and then delete that topic", r.progress.topic.Kafka)
	}
	return err
}

func isGlobal(h *held) bool { return h.Node.Kind == plan.Source && h.Node.Topic.Feeds != nil }

// makeWays has the instances that are running start again if there is something new for
// them. A global store takes its letter's record from the topic, in its place, by loading afresh.
func (r *repair) makeWays(ctx context.Context, entries []plan.Entry, global bool) error {
	if len(entries) == 0 && !global {
		return nil
	}
	g := r.graph
	latest, err := r.manifest.Update(ctx, r.cluster, func(m *manifest.Manifest) error {
		if m.Generation != g.App.Generation {
			return fmt.Errorf("%w: run this again", errMoved)
		}
		if m.Move != nil { // it would leave these letters behind, and now cannot finish
			m.Term++
		}
		for _, entry := range entries {
			m.AddReturn(entry, g.Entrance(entry).Node.Stage.Partitions)
		}
		for _, p := range r.passedOver {
			m.PassOver(p.topic, p.partition, p.offset)
		}
		if global {
			m.ReloadGlobals()
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.manifest = latest
	g.SetReturns(latest.Returns)
	return kafka.Ensure(ctx, r.cluster, g.App, kafka.NeedsOf(g, isReturn)...)
}

func isReturn(t *plan.Topic) bool { return t.Role == plan.Resend }

// checkTopics comes before the manifest has the ways back, since the app could not start
// with one that cannot be made.
func (r *repair) checkTopics(ctx context.Context, entries []plan.Entry) error {
	g, trial := r.graph, manifest.Manifest{Returns: slices.Clone(r.manifest.Returns)}
	needs := []kafka.Need{progressNeed(progressTopic(g))}
	if len(entries) > 0 {
		for _, entry := range entries {
			trial.AddReturn(entry, g.Entrance(entry).Node.Stage.Partitions)
		}
		g.SetReturns(trial.Returns) // until makeWays sets those that it has recorded
		needs = append(needs, kafka.NeedsOf(g, isReturn)...)
	}
	_, err := kafka.Prepare(ctx, r.cluster, g.App, needs...)
	return err
}

func (r *repair) mend(h *held) (err error) {
	if r.Value == nil {
		return nil
	}
	switch {
	case plan.ParseEntry(h.Step).Kind == plan.TimerEntry:
		return fmt.Errorf("the letter %s is a timer's, which has no value to mend", h.id())
	case isGlobal(h):
		return fmt.Errorf("every instance loads %s for itself: write the mended record to that topic, and discard the letter %s", h.Topic, h.id())
	case r.Value.Typed && !isText(h.Values):
		h.Value, err = h.Values.Parse(string(r.Value.Bytes))
	default:
		h.Value = append([]byte{}, r.Value.Bytes...)
	}
	if err == nil && h.Values.Decode != nil {
		_, err = h.Values.Decode(h.Value)
	}
	if err != nil {
		return fmt.Errorf("the step %s cannot read the mended value: %w", h.Step, err)
	}
	return nil
}

func (r *repair) send(ctx context.Context, show func([]Letter) error) error {
	s, err := r.takeOver(ctx)
	if err != nil {
		return err
	}
	defer s.close()
	for h, err := range r.letters(ctx, r.Filter) {
		if err == nil && h.state.isOpen() {
			err = r.add(s, h)
		}
		if err == nil && s.full() {
			err = s.commit(ctx, show)
		}
		if err != nil {
			return err
		}
	}
	return s.commit(ctx, show)
}

func (r *repair) add(s *sender, h *held) error {
	if !r.takes(h) {
		s.pass(h)
		return nil
	}
	done := Resent
	h.Action = letter.Process
	if r.Discard {
		done, h.Action = Discarded, letter.Discard
	}
	if !r.goesBack(h) {
		s.settle(h, done, nil)
		return nil
	}
	if err := r.mend(h); err != nil {
		return err
	}
	if h.needsSearch() && !r.searches.order(h) && r.Value == nil {
		h.state = Unordered
		s.pass(h)
		return nil
	}
	out, err := r.address(h)
	if err == nil {
		s.settle(h, done, &out)
	}
	return err
}

// address returns a letter on its way back, in memory of its own.
func (r *repair) address(h *held) (plan.Out, error) {
	i := slices.IndexFunc(r.manifest.Returns, func(ret plan.Return) bool { return ret.Entry == h.Step && ret.Partitions == h.Node.Stage.Partitions })
	out := plan.Out{Topic: r.graph.Topic(plan.Resend, r.manifest.Returns[i].Name), Partition: h.Task, Raw: h.Record(math.MaxInt)}
	out.Key, out.Value, out.Headers = bytes.Clone(out.Key), bytes.Clone(out.Value), record.CloneHeaders(out.Headers)
	if out.Size() > out.Topic.MaxRecordBytes {
		return out, fmt.Errorf("the letter %s takes %d bytes: raise the max.message.bytes of %s", h.id(), out.Size(), out.Topic.Kafka)
	}
	return out, nil
}
