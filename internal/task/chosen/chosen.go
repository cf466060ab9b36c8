// Package chosen keeps the outputs that an instance's records have named.
//
// A topic is opened by the first step that chooses it, which waits for that as it would for
// a slow handler. From then on it has all the facts that a declared output has from the
// start, so its records are placed, checked and committed in the same way. Leaving that to
// the commit was turned down: one topic that cannot be made would hold up every task.
package chosen

import (
	"fmt"
	"slices"
	"sync"

	"github.com/weirstream/weir/internal/plan"
)

// Max is how many an instance may have.
const Max = 1000

// Topics are those of one instance. Any goroutine may use them.
type Topics struct {
	// Open creates a topic if it is missing, and fills in the facts about it. Its error is
	// the step's.
	Open func(*plan.Topic) error

	mu     sync.RWMutex
	byName map[choice]*plan.Topic
	all    []*plan.Topic
}

type choice struct {
	family *plan.Topic
	name   string
}

// Find returns the topic of a family that has that name in Kafka.
func (c *Topics) Find(g *plan.Graph, family *plan.Topic, name string) (*plan.Topic, error) {
	c.mu.RLock()
	t, err := c.known(choice{family, name})
	c.mu.RUnlock()
	if t != nil || err != nil {
		return t, err
	}
	if t, err = g.Choose(family, name); err != nil {
		return nil, err
	}
	if err := c.Open(t); err != nil {
		return nil, err
	}
	return c.add(t)
}

// known returns neither a topic nor an error if there is room for a new one.
func (c *Topics) known(wanted choice) (*plan.Topic, error) {
	t := c.byName[wanted]
	if t == nil && len(c.all) == Max {
		return nil, fmt.Errorf("the topic %.250q is chosen, but the instance already writes to %d chosen topics, which is the limit: choose among fewer", wanted.name, Max)
	}
	return t, nil
}

// add keeps the first of those that several tasks have opened at once.
func (c *Topics) add(t *plan.Topic) (*plan.Topic, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	made := choice{t.Family, t.Kafka}
	if first, err := c.known(made); first != nil || err != nil {
		return first, err
	}
	if c.byName == nil {
		c.byName = map[choice]*plan.Topic{}
	}
	c.byName[made], c.all = t, append(c.all, t)
	return t, nil
}

// All returns them in the order that they were opened.
func (c *Topics) All() []*plan.Topic {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return slices.Clone(c.all)
}
