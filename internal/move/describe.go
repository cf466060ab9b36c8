package move

import (
	"fmt"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// An Input is how one will be read.
type Input struct {
	Action string `json:"action"`
	Topic  string `json:"topic"`
	// From and To count the tasks that have its keys, before and after.
	From   int32   `json:"from"`
	To     int32   `json:"to"`
	Starts []int64 `json:"offsets,omitempty"`
	Why    string  `json:"why,omitempty"`
}

// A Copy is a changelog or a repartition of the next generation.
type Copy struct {
	// Action says whether its entries stay in their partitions.
	Action  string `json:"action"`
	Topic   string `json:"topic"`
	Store   string `json:"store,omitempty"`
	From    int32  `json:"from"`
	To      int32  `json:"to"`
	Entries int64  `json:"entries"`
}

// describeInputs also finds whether a rescale has anything to do.
func (p *Plan) describeInputs(was *layout) {
	p.Inputs, p.Idle = nil, p.own != nil && p.Edit == nil && len(p.migrated) == 0 && len(p.replaced) == 0
	for _, t := range p.Graph.TopicsWhere(isRead) {
		before, after := p.Source.Manifest.Input(t), p.Next.Input(t)
		straightens := before.Carried != "" && (after.Carried == "" || after.Lapses && !before.Lapses)
		if straightens || was.unplaced[t.Home] || p.change.Moves(t) && (t.Home != nil || !t.IsInput()) {
			p.Idle = false
		}
		if !t.IsInput() || t.Feeds != nil {
			continue
		}
		input := Input{Action: "read", Topic: t.Kafka, From: was.placements[t].Width, To: t.Partitions, Starts: after.Start, Why: after.Carried}
		if t.Carrier != nil {
			input.Action, input.To = "carry", t.Carrier.Partitions
		}
		p.Inputs = append(p.Inputs, input)
	}
}

// ReplacesInput reports whether the app will read another topic than its state was made from.
func (p *Plan) ReplacesInput() bool { return len(p.replaced) > 0 }

// Effects says in words what the rows of the plan do not.
func (p *Plan) Effects() (effects []string) {
	for _, migration := range p.migrated {
		effects = append(effects, migration.String())
	}
	for _, t := range p.Graph.TopicsWhere(func(t *plan.Topic) bool { return p.replaced[t] }) {
		effects = append(effects, fmt.Sprintf("The state was made from another topic than %s: all that is read there is added to it, and what was unread in %s is not.",
			t.Kafka, p.Source.Topics[t.Name].Kafka))
	}
	for _, t := range p.Graph.TopicsWhere(func(t *plan.Topic) bool { return p.Rescale && t.IsInput() && p.Next.Input(t).Stray != nil }) {
		effects = append(effects, fmt.Sprintf("%s stays carried, as its producers do not all place keys by one rule that Weir knows. "+
			"Once they do, and the app has read the older records, a rescale makes it direct.", t.Kafka))
	}
	for _, t := range p.Graph.TopicsWhere(func(t *plan.Topic) bool { return p.guessed[t] }) {
		effects = append(effects, fmt.Sprintf("No record shows yet how the producers of %s place keys, so it is taken to be by %v. "+
			"If it is not, give --partitioner %s=NAME (crc32 for librdkafka, fnv for Sarama), or the input will be carried again.", t.Kafka, t.Home.Rules(), t.Name))
	}
	obeys := func(t *plan.Topic) bool { return isRead(t) && !t.IsInput() && t.Partitions == p.Partitions }
	if p.Partitions > 0 && !slices.ContainsFunc(p.Graph.Topics, obeys) {
		effects = append(effects, "--partitions changes nothing here, as the inputs or the code set the width of every stage. For more tasks, add partitions to an input.")
	}
	return append(effects, p.erasureEffects()...)
}

// finishFirst says what to do about work that is half done. No run can change a savepoint.
func (p *Plan) finishFirst() string {
	if p.Cut != nil {
		return "restore the savepoint without --partitions, run the app with --until-end, and then rescale it"
	}
	return "run the app with --until-end first"
}

// fixFor says what to do about a store that cannot be moved.
func (p *Plan) fixFor(pc *parcel) string {
	const replay = "run `replay --from earliest` to rebuild the state"
	s := pc.to.Backs
	switch {
	case s == nil:
		return replay
	case s.Kind == plan.Paused && !pc.log.IsLoose():
		return p.finishFirst()
	case pc.log.IsLoose():
		return "nothing has been changed"
	case p.Cut != nil && p.Rescale:
		return "restore it without --partitions"
	case p.Rescale && !slices.ContainsFunc(s.Stage.Inputs, func(t *plan.Topic) bool { return t.Carried().IsInput() || t.Width > 0 }):
		return fmt.Sprintf("give --partitions %d to keep the width behind repartitions, or %s", pc.log.Partitions(), replay)
	}
	return "leave the app as it is, or " + replay
}
