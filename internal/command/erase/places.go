package erase

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

// A Place is a store or a topic that may have the key's values, and what becomes of them.
type Place struct {
	Action string `json:"action"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	Why    string `json:"why,omitempty"`
}

// The actions.
const (
	Erase  = "erase"
	Follow = "follow" // it changes with the tables that it is made from
	Keep   = "keep"
)

// survey encodes the key for each place that can have it, and lists them all.
func (p *Plan) survey(text string) error {
	if err := p.stored.CheckMigrated(p.graph); err != nil {
		return err
	}
	var unfit error
	for _, store := range p.graph.Stores {
		if store.Changelog != nil && p.stored.Stores[store.Name] == nil {
			continue
		}
		place := Place{Action: Keep, Kind: string(store.Kind), Name: store.Name}
		switch owners, erasable := store.Erasable(); {
		case erasable && slices.Contains(plan.StoresOf(p.spared), store):
			place.Why = "--except"
		case erasable:
			if err := p.add(store.Name, owners, text); err == nil {
				place.Action = Erase
			} else if errors.Is(err, errMistyped) {
				return fmt.Errorf("for the store %s, %w; or give --except %[1]s", store.Name, err)
			} else {
				place.Why, unfit = "its keys are of another type", cmp.Or(unfit, err)
			}
		case store.Kind == plan.Global:
			place.Why = "it has what " + store.Source.Kafka + " does: write a tombstone there"
		case store.HoldsRows():
			place.Action, place.Why = Follow, "it loses what the erased rows gave it, and keeps what rows with other keys do"
		default: // it has no record's value
			continue
		}
		p.Places = append(p.Places, place)
	}
	if len(p.key) == 0 {
		return errors.Join(fmt.Errorf("%s has no state that could have the key %.100q", p.graph.App.ID, text), unfit)
	}
	p.surveyTopics(text)
	for _, name := range slices.Sorted(maps.Keys(p.stored.Stores)) {
		if store := p.stored.Stores[name]; store.Dropped {
			p.Places = append(p.Places, Place{Keep, string(store.Kind), name, "no version has it any more: delete " + p.graph.App.TopicName(plan.Changelog, name) + " and its checkpoints"})
		}
	}
	slices.SortStableFunc(p.Places, func(a, b Place) int { return cmp.Compare(a.Action, b.Action) })
	return nil
}

func (p *Plan) surveyTopics(text string) {
	for _, t := range p.graph.Topics {
		owners, erasable := t.Erasable()
		switch {
		case erasable && slices.Contains(p.spared, t.Reader):
		case erasable: // if the key is of another type, its records are not there
			_ = p.add(t.Entry().String(), owners, text)
		case t.IsInput():
			if !slices.Contains(p.spared, t.Reader) {
				_ = p.add(plan.Entry{Kind: plan.CarriedEntry, Name: t.Name}.String(), plan.Owners{Keys: t.Keys}, text)
			}
			p.Places = append(p.Places, Place{Keep, "input", t.Kafka, "its unread records will be processed, and a replay reads them all again"})
		case t == p.graph.DeadLetters, t == p.graph.Late:
			p.Places = append(p.Places, Place{Keep, "letters", t.Kafka, "they stay for as long as the topic keeps them"})
		case !t.IsInternal():
			p.Places = append(p.Places, Place{Keep, "output", t.Kafka, "what has been written stays"})
		}
	}
	for _, family := range p.graph.Families() {
		p.Places = append(p.Places, Place{Keep, "output", family.Kafka, "what has been written to the chosen topics stays"})
	}
}

// add encodes the key for one place. An input's codec need not be able to.
func (p *Plan) add(place string, owners plan.Owners, text string) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the codec panicked")
		}
	}()
	encoded, err := encode(owners.Keys, text)
	if err == nil {
		p.key[place] = encoded
	}
	return err
}
