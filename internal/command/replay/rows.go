package replay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
)

func isWritten(t *plan.Topic) bool { return !t.IsInternal() && len(t.Writers) > 0 }

func (o Options) checkNamedOutputs(g *plan.Graph) error {
	var outputs []string
	for _, t := range g.TopicsWhere(isWritten) {
		outputs = append(outputs, t.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(o.Rows)) {
		if !slices.Contains(outputs, name) {
			return refuse("--rows names %q, but the app's outputs are %q", name, outputs)
		}
	}
	return nil
}

// withdraws reports whether a topic is to lose its old rows.
func (o Options) withdraws(t *plan.Topic) bool {
	answer := o.Rows[t.Name]
	return answer == RowsWithdraw || answer == "" && t.MirrorsTable()
}

// planRows finds the outputs whose old rows are withdrawn, and those where they stay.
func (p *Plan) planRows(ctx context.Context, hasRun bool) error {
	p.mirrors, p.stale, p.Withdrawals = nil, nil, nil
	var questions []error
	for _, t := range p.graph.TopicsWhere(isWritten) {
		wasRead := t.Reader == nil && p.stored.Manifest != nil && p.stored.Inputs[t.Kafka] != nil
		if wasRead && p.next.Inputs[t.Kafka] == nil { // so that the next replay asks too
			p.next.Inputs[t.Kafka] = &manifest.Input{Unmarked: new(manifest.Unmarked)}
		}
		// Only in a topic that the app reads do its records say that they are its own.
		unsure := p.Rows[t.Name] == "" && (wasRead || t.Reader == nil && t.UsersOwn)
		empty := slices.Equal(p.bounds.Starts[t], p.bounds.Ends[t])
		switch {
		case p.bounds.Ends[t] == nil, !hasRun && p.Rows[t.Name] == "", unsure && empty:
		case !p.withdraws(t):
			if !empty && t.TakesChanges() {
				p.stale = append(p.stale, t)
			}
		case unsure:
			questions = append(questions, refuse("%s has a table's old rows, and others may write to it too: give --rows %s=withdraw "+
				"to delete all its rows with tombstones, or --rows %[2]s=keep to leave them, even those that the app will not write again", t.Kafka, t.Name))
		default:
			if err := p.planWithdrawal(ctx, t); err != nil {
				return fmt.Errorf("reading the old rows of %s: %w", t.Kafka, err)
			}
		}
	}
	return errors.Join(questions...)
}

func (p *Plan) planWithdrawal(ctx context.Context, t *plan.Topic) error {
	p.mirrors = append(p.mirrors, t)
	stable, err := kafka.StableEnds(ctx, p.cluster, []*plan.Topic{t})
	if err != nil {
		return err
	}
	for i, end := range p.bounds.Ends[t] {
		partition, start := int32(i), p.bounds.Starts[t][i]
		if start < end {
			p.Withdrawals = append(p.Withdrawals, Withdrawal{"withdraw", t.Kafka, partition, start, end})
		}
		// The app itself needs no permission to read, and its lack must show before the switch.
		for _, err := range kafka.Records(ctx, p.cluster, t, partition, start, min(start+1, stable[t][i])) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Plan) rowEffects() (effects []string) {
	for _, t := range p.mirrors {
		if slices.ContainsFunc(p.Withdrawals, func(w Withdrawal) bool { return w.Topic == t.Kafka }) {
			effects = append(effects, fmt.Sprintf("The app's old rows get tombstones in %s: its readers lack each until the app has written it again.", t.Kafka))
		}
	}
	for _, t := range p.stale {
		effects = append(effects, fmt.Sprintf("Old rows stay in %s, even those that the app will not write again: "+
			"if it is read as a table, --rows %s=withdraw deletes them.", t.Kafka, t.Name))
	}
	for _, t := range p.graph.Families() {
		if t.TakesChanges() {
			effects = append(effects, fmt.Sprintf("Old rows stay in the topics that were chosen like %q, even those that the app will not write again: "+
				"if they are read as tables, delete them first.", t.Name))
		}
	}
	return effects
}
