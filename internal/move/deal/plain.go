package deal

import (
	"errors"
	"iter"
	"slices"

	"github.com/weirstream/weir/internal/plan"
)

func byKey(c Change, s *plan.Store, _ int32, loose bool) Dealer {
	if !loose && !slices.ContainsFunc(s.Stage.Inputs, func(t *plan.Topic) bool { return t.Role != plan.Resend && c.Moves(t) }) {
		return nil
	}
	return plain{c.Graph.Locator(s)}
}

type plain struct{ locator *plan.Locator }

func (p plain) Deal(e Entry, give func(to int32, key, value []byte)) error {
	if p.locator == nil {
		return errors.New("its entries cannot be split")
	}
	give(p.locator.Homes(e.Key)[0], e.Key, e.Value)
	return nil
}

func (plain) Gather(_ int32, dealt iter.Seq[Entry], put func(key, value []byte)) error {
	for e := range dealt {
		put(e.Key, e.Value)
	}
	return nil
}
