package framing

import (
	"fmt"
	"net/url"
	"sync"
	"time"
)

// Records name their schemas, so bytes that were never framed can name any. Each new ID
// costs its partition a round trip, since only the registry can tell that it is unknown.
// That answer is remembered for a while, and apart from the schemas, so that garbage never
// evicts one.
//
// A topic full of random IDs would still go at the pace of the round trips. But a registry
// counts its IDs up, so nearly all random ones lie far above any that it has shown. Once a
// few of those have proved unknown, the rest fail unasked until the while is over. An ID
// within reach is always asked for, so a flood costs no good record unless the registry's
// IDs leap by more than a million at that very time.
const (
	maxRemembered = 1000
	aWhile        = 30 * time.Second
	reach         = 1 << 20
	maxFarMisses  = 32
)

type schemaID struct {
	context string
	number  int32
}

func (id schemaID) path() string {
	path := fmt.Sprint("/schemas/ids/", id.number)
	if id.context != "" {
		path += "?subject=" + url.QueryEscape(id.context)
	}
	return path
}

type memory struct {
	now func() time.Time

	mu      sync.Mutex
	schemas map[schemaID]Schema
	highest int32 // that the registry is known to have

	// These are forgotten together, a while after the first.
	misses    map[schemaID]error
	farMisses int
	expiry    time.Time
}

// schemaOf returns what a record's ID names.
func (c *Client) schemaOf(id schemaID) (Schema, error) {
	if schema, known, err := c.memory.recall(id); known {
		return schema, err
	}
	return share(c, id.path(), func() (Schema, error) {
		if schema, known, err := c.memory.recall(id); known { // a flight has just ended
			return schema, err
		}
		schema, err := c.fetch(id)
		c.memory.note(id, schema, err)
		return schema, err
	})
}

func (m *memory) recall(id schemaID) (_ Schema, known bool, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire()
	if schema, ok := m.schemas[id]; ok {
		return schema, true, nil
	}
	err := m.misses[id]
	if err == nil && m.isFar(id) && m.farMisses >= maxFarMisses {
		err = fmt.Errorf("the registry was not asked for schema %d, as it has lacked %d others that are as far above its IDs", id.number, m.farMisses)
	}
	return Schema{}, err != nil, err
}

func (m *memory) note(id schemaID, schema Schema, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.expire()
	switch {
	case err == nil:
		m.schemas, m.highest = with(m.schemas, id, schema), max(m.highest, id.number)
	case !MayPass(err):
		if m.misses == nil {
			m.expiry = m.now().Add(aWhile)
		}
		m.misses = with(m.misses, id, err)
		if m.isFar(id) {
			m.farMisses++
		}
	}
}

// noteGiven records that the registry has given an ID to a schema of ours.
func (m *memory) noteGiven(id schemaID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.misses, id)
	m.highest = max(m.highest, id.number)
}

func (m *memory) expire() {
	if !m.now().Before(m.expiry) {
		m.misses, m.farMisses = nil, 0
	}
}

func (m *memory) isFar(id schemaID) bool { return id.number-m.highest > reach }

// with adds an entry to a map that may be nil, at the cost of any other if it is full.
func with[K comparable, V any](entries map[K]V, key K, value V) map[K]V {
	if entries == nil {
		entries = map[K]V{}
	}
	for other := range entries {
		if len(entries) < maxRemembered {
			break
		}
		delete(entries, other)
	}
	entries[key] = value
	return entries
}
