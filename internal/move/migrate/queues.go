package migrate

import (
	"slices"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
)

// recode adds to what is done to a repartition's unread records, and returns its new log.
func (m Migrator) recode(topic string, recode func(*wire.Entry) error) *cut.Log {
	log := *m.Cut.Queues[topic]
	earlier := log.Recode
	log.Recode = func(e *wire.Entry) error {
		if earlier != nil {
			if err := earlier(e); err != nil {
				return err
			}
		}
		return recode(e)
	}
	m.Cut.Queues[topic] = &log
	return &log
}

// checkErasures refuses one that is under way, as it has the store's old name and key.
func (m Migrator) checkErasures(due manifest.Due) error {
	if !due.Renames() && due.Keys == nil {
		return nil
	}
	refusal := refuse(due, "a key is yet to be erased from it: %s", finishFirst)
	if m.Cut.Manifest.Erasures.Await(due.From.Name) {
		return refusal
	}
	if !m.Graph.Erases() {
		return nil
	}
	for topic := range m.Cut.Queues {
		m.recode(topic, func(e *wire.Entry) error {
			if e.IsErasure {
				return refusal
			}
			return nil
		})
	}
	return nil
}

// convertQueues deals with the repartitions that lead to the store.
func (c conversion) convertQueues(rekeyed bool) {
	above := c.Store.Above()
	if c.NewKeys && rekeyed {
		above = append(above, c.keyedAlike()...)
	}
	for _, t := range c.repartitions() {
		topic := c.topicOf(t.Name)
		switch {
		case c.Cut.Queues[topic] == nil, !slices.Contains(above, t.Reader):
		case c.isOperators(t):
			c.recode(topic, func(e *wire.Entry) error { return c.convertRecord(t, e) }).Rekeyed = rekeyed
			queue := c.Cut.Manifest.Inputs[topic].Queue
			if c.Keys != nil {
				queue.Keys = t.Keys.Encoding
			}
			queue.Values = t.Values.Encoding
		case c.NewKeys, t.Name == c.Store.Name && c.Store.HoldsRows() && !c.isReviewed():
			c.recode(topic, func(*wire.Entry) error {
				return refuse(c.Due, "records of the version before are on their way to it, in the repartition %q: %s", t.Name, finishFirst)
			})
		}
	}
}

// isOperators reports whether a repartition has the store's own keys and values: a table's rows, or
// an aggregate's partial results.
func (c conversion) isOperators(t *plan.Topic) bool {
	feedsTable := slices.ContainsFunc(t.Reader.Next(), func(n *plan.Node) bool { return n.Table })
	return t.Name == c.Store.Name && t.Values.Encoding.String() == c.Store.Values.Encoding.String() &&
		(feedsTable || t.Hashed != nil || t.Writers[0].Temper == plan.Combines)
}

func (c conversion) convertRecord(t *plan.Topic, e *wire.Entry) (err error) {
	if e.IsErasure {
		return nil
	}
	key := e.Key
	if t.Hashed != nil { // a window's keys stay as they are
		key, err = t.Hashed(key)
	} else if key != nil {
		e.Key, err = c.key(key)
	}
	if e.Value != nil && err == nil {
		e.Value, err = c.value(key, e.Value)
	}
	return err
}
