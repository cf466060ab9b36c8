package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/plan/partition"
)

// pinHomes gives each home what is recorded for it, and else what its topics suggest. Learn,
// unless nil, may then know better.
func (m *Manifest) pinHomes(g *plan.Graph, e *evidence, learn func(h *plan.Home, recorded bool)) {
	for _, h := range g.Homes {
		pin, recorded := m.recordedHome(h, e)
		if !recorded {
			pin = m.firstHome(h)
		}
		for _, t := range h.Topics {
			pin.Width = cmp.Or(t.Width, pin.Width)
		}
		model := slices.IndexFunc(h.Topics, func(t *plan.Topic) bool { return m.Input(t).Home != nil && t.Keys.Encoding.Writes(pin.Keys) })
		h.Pin(pin.Width, pin.Rules, h.Topics[max(model, 0)])
		if learn != nil {
			learn(h, recorded)
		}
		for _, t := range h.Topics {
			if t.IsInput() && t.Partitions != h.Width {
				m.carry(t, fmt.Sprintf("it has %d partitions, and the state that it meets has %d", t.Partitions, h.Width))
			}
		}
		if slices.ContainsFunc(h.Topics, func(t *plan.Topic) bool { return m.Input(t).Carried != "" }) {
			h.Narrow(partition.Only(h.Rules().First()))
		}
	}
}

// recordedHome prefers, where a version joins topics that were placed apart, one that has
// state. The review refuses to move any other's.
func (m *Manifest) recordedHome(h *plan.Home, e *evidence) (pin Placement, recorded bool) {
	for _, t := range h.Topics {
		holds := func(s *plan.Store) bool {
			stored := m.Stores[s.Name]
			return stored != nil && stored.Inputs[t.Kafka].Width > 0 && e.holds(s.Changelog.Kafka, everyEntry)
		}
		switch own := m.Input(t).Home; {
		case own == nil:
		case !recorded:
			pin, recorded = *own, true
		case own.Width == pin.Width && own.Rules&pin.Rules != 0:
			pin.Rules &= own.Rules
		case slices.ContainsFunc(h.Stores, holds):
			pin = *own
		}
	}
	return pin, recorded
}

// firstHome is as wide as the widest input, unless a repartition has a width already.
func (m *Manifest) firstHome(h *plan.Home) Placement {
	pin := Placement{Rules: partition.Only(config.Murmur2)}
	inputs := h.Inputs()
	if len(inputs) > 0 {
		widest := slices.MaxFunc(inputs, func(a, b *plan.Topic) int { return cmp.Compare(a.Partitions, b.Partitions) })
		pin = Placement{Width: widest.Partitions, Rules: partition.Any}
		if widest.Told {
			pin.Rules = partition.Only(widest.Partitioner)
		}
	}
	for _, t := range h.Topics {
		if t.Pinned > 0 { // a release before homes has written it as the settings said
			pin = Placement{Width: t.Pinned, Rules: partition.Only(config.Murmur2)}
			if len(inputs) > 0 && m.Input(inputs[0]).Stage != "" {
				pin.Rules = partition.Only(inputs[0].Partitioner)
			}
		}
	}
	return pin
}

func (m *Manifest) input(t *plan.Topic) *Input {
	if m.Inputs[t.Kafka] == nil {
		m.Inputs[t.Kafka] = new(Input)
	}
	return m.Inputs[t.Kafka]
}

// carry is for the rest of the generation, as the repartition may always have records.
func (m *Manifest) carry(t *plan.Topic, why string) {
	if input := m.input(t); input.Carried == "" {
		input.Carried = why
		m.Arrangement++
	}
}

// carryLoops carries each input that has Leading branches, and returns those.
func (m *Manifest) carryLoops(g *plan.Graph, with teacher) map[*plan.Topic][]*plan.Node {
	leading := map[*plan.Topic][]*plan.Node{}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && t.Home != nil }) {
		leading[t] = t.Leading(func(repartition *plan.Topic) bool { return with.sorts == nil || with.sorts(repartition, true) })
		if len(leading[t]) > 0 {
			m.carry(t, "it meets a re-keyed branch of itself, which each record would have to wait for")
			m.input(t).Lapses = false
		}
	}
	return leading
}

// carried returns the inputs that a graph must carry.
func (m *Manifest) carried(g *plan.Graph, leading map[*plan.Topic][]*plan.Node) map[*plan.Topic]plan.Carriage {
	carried := map[*plan.Topic]plan.Carriage{}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() && m.Input(t).Carried != "" }) {
		home := t.Home
		if pin := m.Input(t).Home; home == nil { // another version has state that follows it
			home = new(plan.Home)
			home.Pin(pin.Width, pin.Rules, t)
		}
		carried[t] = plan.Carriage{Home: home, Why: m.Input(t).Carried, Overtaken: m.Input(t).Overtook(), Leading: leading[t], Ordered: m.Input(t).Lapses}
	}
	return carried
}

func placementOf(h *plan.Home) Placement {
	return Placement{Width: h.Width, Rules: h.Rules(), Keys: h.Keys[0].Encoding}
}

// Place changes the manifest so that a task can go on past a stray: it drops the rules that
// do not fit or, if none does, has the input carried.
func (m *Manifest) Place(s *plan.Stray) {
	rules := m.rulesOf(s.Topic.Home)
	switch {
	case rules == 0: // another version has parted the topics, and this one must be reviewed again
		return
	case s.Topic.Role == plan.Repartition:
		rules = partition.Only(rules.First())
	case rules&s.Fits != 0:
		rules &= s.Fits
	case s.ForAll:
		m.carry(s.Topic, fmt.Sprintf("the truncate at offset %d of partition %d is for every task", s.Offset, s.Partition))
		rules = partition.Only(rules.First())
	default:
		m.carryFor(s.Topic, Stray{s.Partition, s.Offset}, misplacedBy(rules))
		rules = partition.Only(rules.First())
	}
	for _, t := range s.Topic.Home.Topics {
		m.Inputs[t.Kafka].Home.Rules = rules
		for _, store := range m.Stores {
			if placement := store.Inputs[t.Kafka]; placement.Rules&rules != 0 {
				placement.Rules &= rules
				store.Inputs[t.Kafka] = placement
			}
		}
	}
}

func (m *Manifest) carryFor(t *plan.Topic, at Stray, fault string) {
	if m.Input(t).Carried == "" {
		m.carry(t, fmt.Sprintf("the key at offset %d of partition %d %s", at.Offset, at.Partition, fault))
		m.input(t).Stray = &at
	}
}

func misplacedBy(rules partition.Rules) string { return fmt.Sprintf("is not where %v puts it", rules) }

func (m *Manifest) rulesOf(h *plan.Home) partition.Rules {
	rules := h.Rules()
	for _, t := range h.Topics {
		rules &= m.Inputs[t.Kafka].Home.Rules
	}
	return rules
}

// Teach gives a graph that was admitted the rules that are left. It reports false if the
// graph must be admitted again.
func (m *Manifest) Teach(g *plan.Graph) bool {
	for _, h := range g.Homes {
		rules := m.rulesOf(h)
		if rules == 0 {
			return false
		}
		h.Narrow(rules)
	}
	return true
}
