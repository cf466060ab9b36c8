package move

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/names"
)

// eraseAgain asks for the erasures that came after a savepoint, whose state still has their keys.
// A manifest forgets them once they are done, but its topic does not.
func (p *Plan) eraseAgain(ctx context.Context, next *manifest.Manifest, own *plan.Topic) error {
	logs, err := p.manifestsSince(ctx, own)
	if err != nil {
		return err
	}
	var (
		e, pending = &next.Erasures, next.Erasures.Asked
		seen       = map[string]bool{}
	)
	e.Asked, p.unerased = nil, nil
	ask := func(keys []wire.Erasure, under *manifest.Manifest) {
		for _, key := range keys {
			if text := string(key.Append(nil)); !seen[text] {
				seen[text], e.Asked = true, append(e.Asked, p.fitErasure(key, under, next))
				e.Within = min(cmp.Or(e.Within, under.Erasures.Within), cmp.Or(under.Erasures.Within, e.Within))
			}
		}
	}
	for _, log := range logs {
		for m, err := range manifest.History(ctx, p.Cluster, log.topic, log.from) {
			if err != nil {
				return fmt.Errorf("reading which keys have been erased, in %s: %w", log.topic.Kafka, err)
			}
			ask(m.Erasures.Asked, m)
		}
	}
	ask(pending, p.Source.Manifest)
	return nil
}

// A manifestLog is the topic of a manifest, from an offset on.
type manifestLog struct {
	topic *plan.Topic
	from  int64
}

// manifestsSince returns that of the savepoint's app if it is on this cluster, and this ID's.
func (p *Plan) manifestsSince(ctx context.Context, own *plan.Topic) (logs []manifestLog, _ error) {
	topics := []*plan.Topic{own}
	if saved, known := p.Cut.Topics[names.Manifest]; known && saved.Kafka != own.Kafka {
		topics = append(topics, &plan.Topic{Kafka: saved.Kafka})
		if err := kafka.Find(ctx, p.Cluster, topics[1]); err != nil {
			return nil, fmt.Errorf("the manifest of %s says which keys have been erased since the savepoint: %w", p.Cut.App, err)
		}
	}
	for _, t := range topics {
		switch _, same := p.Cut.EndsOf(t); {
		case same:
			p.knowsErasures = true
			logs = append(logs, manifestLog{t, p.Cut.Manifest.At})
		case t == own && kafka.Exists(t):
			since, err := kafka.OffsetsAfter(ctx, p.Cluster, []*plan.Topic{t}, p.Cut.At)
			if err != nil {
				return nil, err
			}
			logs = append(logs, manifestLog{t, since[t][0]})
		}
	}
	return logs, nil
}

// fitErasure leaves out the stores that now spell keys otherwise than the version which it was asked of.
func (p *Plan) fitErasure(key wire.Erasure, under, next *manifest.Manifest) wire.Erasure {
	key = maps.Clone(key)
	for name := range p.Source.Stores {
		was, is := under.Stores[name], next.Stores[name]
		if is == nil || is.Dropped || is.Kind == plan.Shelf || was != nil && !was.Dropped && is.Keys.Writes(was.Keys) {
			continue
		}
		delete(key, name)
		if !slices.Contains(p.unerased, name) {
			p.unerased = append(p.unerased, name)
		}
	}
	return key
}

func (p *Plan) erasureEffects() (effects []string) {
	if p.Cut == nil || p.Cut.Manifest == nil {
		return nil
	}
	if keys := len(p.Next.Erasures.Asked); keys > 0 {
		effects = append(effects, fmt.Sprintf("Keys that have been given to erase since the savepoint (%d) are erased from its state at the next start. "+
			"One comes back if it has records in the input that is read from there: erase it again once the app has caught up.", keys))
	}
	if len(p.unerased) > 0 {
		effects = append(effects, fmt.Sprintf("They stay in the stores %q, which the app lacked then, or kept otherwise: erase them again.", slices.Sorted(slices.Values(p.unerased))))
	}
	if !p.knowsErasures {
		effects = append(effects, fmt.Sprintf("The manifest that %s had is not on this cluster, so keys that were erased there after the savepoint come back: erase them again.", p.Cut.App))
	}
	return effects
}
