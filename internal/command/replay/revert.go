package replay

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A restored table takes its output to have the rows of the savepoint, and writes only what changes
// them. So each key that has been written since is given the value that it had then, which the
// output itself still has, or a tombstone. That happens after the switch, and before the app can
// start. These records too come after the savepoint, so a second run simply writes them again.

// A Revert is an output whose rows will be put back as they were at a savepoint.
type Revert struct {
	Action string `json:"action"`
	Topic  string `json:"topic"`
	// Rows counts the keys that have been written since.
	Rows int64 `json:"rows"`
}

const revertBytes = 4 << 20

func (r *Rollback) planRows(ctx context.Context) error {
	var questions []error
	for _, t := range r.Graph.TopicsWhere(isWritten) {
		from, same := r.endsAtCut(t)
		if r.wentElsewhere(t) {
			r.note("%s is not the topic that had the results up to the savepoint, and the app does not write those again: it gets a table's row or a key's total only once that changes.", t.Kafka)
		}
		if same && !r.isSameID() {
			r.note("%s is also the output of %s, so its readers get the results of both: to keep them apart, give --topics %s=TOPIC here and to the app.", t.Kafka, r.Cut.App, t.Name)
		}
		switch {
		case t.ID == [16]byte{}, !same && !r.hasRun() && r.answers.Rows[t.Name] == "":
		case r.answers.withdraws(t):
			questions = append(questions, r.planRevert(ctx, &mirror{topic: t, from: from, isUndone: r.undoneIn(t)}))
		case t.TakesChanges():
			r.note("Rows that have been written to %s since the savepoint stay, even those that the app will not write again: "+
				"if it is read as a table, --rows %s=withdraw puts them back as they were.", t.Kafka, t.Name)
		}
	}
	for _, t := range r.Graph.Families() {
		if t.TakesChanges() {
			r.note("Rows that have been written since the savepoint stay in the topics that were chosen like %q, even those that the app will not write again.", t.Name)
		}
	}
	return errors.Join(questions...)
}

// undoneIn returns what tells the app's records after the savepoint from those of others.
func (r *Rollback) undoneIn(t *plan.Topic) func(int32, *record.Raw) bool {
	undone := r.Next.Input(t).Leftovers.Undone
	return func(partition int32, raw *record.Raw) bool {
		_, mark := record.CutHeader(raw.Headers, wire.WriterHeader)
		writer := wire.ParseWriter(string(mark))
		return writer.App == r.Graph.App.ID || t.Reader == nil && (mark == nil || writer.App == r.Cut.App) ||
			slices.ContainsFunc(undone, func(u plan.Undone) bool { return u.Has(writer, partition, raw.Offset) })
	}
}

func (r *Rollback) planRevert(ctx context.Context, m *mirror) error {
	t := m.topic
	if err := r.survey(ctx, m, kafka.StableEnds); err != nil {
		return err
	}
	r.mirrors = append(r.mirrors, m)
	if m.rows > 0 {
		r.Reverts = append(r.Reverts, Revert{"revert", t.Kafka, m.rows})
		if r.wentElsewhere(t) {
			r.note("Every row of %s gets a tombstone, as none is the savepoint's.", t.Kafka)
		} else {
			r.note("The rows that have been written to %s since the savepoint are put back as they were, or get tombstones.", t.Kafka)
		}
	}
	if m.lost != "" {
		r.note("In %s, %s. A key whose old row is not there gets a tombstone, and is lacking until it changes.", t.Kafka, m.lost)
	}
	if m.rows > 0 && t.Reader != nil && !readsReverts(t) && slices.ContainsFunc(t.Reader.Edges, leadsToSink) {
		r.note("The sinks that take %s do not get those, as the app has other uses for that topic.", t.Kafka)
	}
	return nil
}

// survey reads an output up to some ends, unless it has been, and asks what only the user knows.
func (r *Rollback) survey(ctx context.Context, m *mirror, endsOf listEnds) error {
	t := m.topic
	err := kafka.Persist(ctx, r.Cluster, "read "+t.Kafka, func() error { return m.read(ctx, r.Plan, endsOf) })
	switch _, same := r.Cut.EndsOf(t); {
	case err != nil:
		return fmt.Errorf("reading the rows of %s: %w", t.Kafka, err)
	case r.answers.Rows[t.Name] != "":
		return nil
	case m.rows > 0 && r.wentElsewhere(t):
		return refuse("%[1]s has a table's rows, but those of the savepoint went to %[2]s, and the app writes a row again only once it changes: "+
			"give --rows %[3]s=keep to leave them, even those that differ from the savepoint's, or --rows %[3]s=withdraw to delete them all", t.Kafka, r.savedTopic(t), t.Name)
	case m.rows > 0 && same && !r.isSameID():
		return refuse("%[1]s is also the output of %[2]s, and has a table's rows from after the savepoint: give --topics %[3]s=TOPIC to write to another; "+
			"or, once %[2]s has stopped, --rows %[3]s=withdraw to put them all back as they were; or --rows %[3]s=keep to leave them", t.Kafka, r.Cut.App, t.Name)
	case m.rows > 0 && r.mayBeShared(t):
		return refuse("%s has a table's rows from after the savepoint, and others may have written them: give --rows %s=withdraw "+
			"to put them all back as they were, or --rows %[2]s=keep to leave them, even those that the app will not write again", t.Kafka, t.Name)
	case m.lost != "":
		return refuse("the rows of %s cannot all be put back as they were at the savepoint, as %s: give --rows %s=withdraw to put back those that can be, "+
			"and delete the rest of those written since, or --rows %[3]s=keep to leave them all", t.Kafka, m.lost, t.Name)
	}
	return nil
}

// wentElsewhere reports whether the results up to the savepoint are in another topic than this output.
func (r *Rollback) wentElsewhere(t *plan.Topic) bool {
	_, same := r.Cut.EndsOf(t)
	return !same && r.Cut.Topics[t.Name].Kafka != ""
}

func (r *Rollback) savedTopic(t *plan.Topic) string {
	if saved := r.Cut.Topics[t.Name].Kafka; saved != t.Kafka {
		return saved
	}
	return "another topic of that name"
}

// mayBeShared reports whether a later record that passes for the app's might not be its to undo.
func (r *Rollback) mayBeShared(t *plan.Topic) bool {
	_, same := r.Cut.EndsOf(t)
	if !same && r.isSameID() && slices.Contains(r.Source.Manifest.Outputs, t.Kafka) { // it may have earlier rows
		return true
	}
	return t.Reader == nil && (t.UsersOwn || r.Next.Inputs[t.Kafka] != nil)
}

func leadsToSink(e plan.Edge) bool { return e.To.Commits }

// readsReverts reports whether all that the app reads an output for has stayed as it was, and not gone back.
func readsReverts(t *plan.Topic) bool {
	return t.Feeds != nil || !slices.ContainsFunc(t.Reader.Edges, func(e plan.Edge) bool { return !leadsToSink(e) })
}

func (r *Rollback) revertAll(ctx context.Context) error {
	if len(r.mirrors) > 0 && r.Stored.CheckFinished() != nil { // its open transaction would hold the reading up
		producer, err := fence(ctx, r.Cluster, r.Graph.App, nil)
		if err != nil {
			return err
		}
		producer.Close()
	}
	var topics []*plan.Topic
	for _, m := range r.mirrors {
		if err := r.survey(ctx, m, kafka.Ends); err != nil {
			return err
		}
		if m.rows > 0 {
			topics = append(topics, m.topic)
		}
	}
	if topics == nil {
		return nil
	}
	producer, err := fence(ctx, r.Cluster, r.Graph.App, topics)
	if err != nil {
		return err
	}
	defer producer.Close()
	for _, m := range r.mirrors {
		if err := r.revert(ctx, producer, m); err != nil {
			return fmt.Errorf("putting back the rows of %s: %w", m.topic.Kafka, err)
		}
	}
	return nil
}

func (r *Rollback) revert(ctx context.Context, producer kafka.Producer, m *mirror) error {
	var (
		batch      []plan.Out
		size, done int
	)
	flush := func() (err error) {
		if len(batch) > 0 {
			err = commitRows(ctx, r.Cluster, producer, batch, r.checkInForce)
		}
		if batch, size = nil, 0; r.Progress != nil && done > 0 {
			r.Progress("putting back the rows of "+m.topic.Kafka, int64(done))
		}
		return err
	}
	for key, err := range m.keys(ctx) {
		if err != nil {
			return err
		}
		for _, out := range key.reverts(m.topic) {
			r.sign(&out)
			batch, size = append(batch, out), size+out.Size()+rowOverhead
		}
		if done++; size < revertBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

// sign gives a row its time and, if the app reads it, a generation that says whether to pass over it.
func (r *Rollback) sign(out *plan.Out) {
	t := out.Topic
	if !t.Stamped || t.MaxBehind != 0 { // else the clock's time would run ahead of its readers' event time
		out.Time = record.NoTime
	}
	if t.Reader == nil {
		return
	}
	writer := r.Graph.App.Writer()
	if !readsReverts(t) {
		writer.Generation--
	}
	out.Headers, _ = record.CutHeader(out.Headers, wire.WriterHeader)
	out.Raw = *out.WithHeader(wire.WriterHeader, []byte(writer.String()))
}

// checkInForce keeps a command that has stalled from writing after the app that another has let start.
func (r *Rollback) checkInForce(ctx context.Context) error {
	latest, err := manifest.Read(ctx, r.Cluster, r.Graph.App)
	if err == nil && (latest.Manifest == nil || latest.Generation != r.Next.Generation) {
		return move.ErrOvertaken
	}
	return err
}
