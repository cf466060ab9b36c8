// Package processor builds and runs stream processing topologies.
//
// An app is a function that wires streams on a [Topology]. Operators that keep
// the types are methods of [Stream]; those that change them are functions. [Process]
// is the processor API beneath them all. [Run] runs one instance of the app.
//
// All times are Unix milliseconds.
//
// The functions given to the DSL take a key and a value. They get a null key as
// the zero value, and never see a null value: operators that keep the key pass
// such a tombstone on. The others ignore and count it or, if a table follows, fail
// it. They are called from many tasks at once, and may be called again for a record
// whose work was undone.
package processor

import (
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
)

type builder = plan.Builder //nolint:unused // its promoted method is how plan reaches the graph

// A Topology is an app's graph of streams while it is being built. Mistakes in
// it are collected, and all reported together before anything runs.
type Topology struct {
	builder //nolint:unused // as above
}

func (t *Topology) graph() *plan.Graph { return plan.GraphOf(t) }

// Refuse reports a mistake in the topology, such as an operator's bad setting.
func (t *Topology) Refuse(err error) { t.graph().Refuse("%w", err) }

// A Header is a Kafka record header: a Key string and a Value []byte.
type Header = record.Header

// NoTime is the watermark before anything is known about event time. It is far
// below any real time, yet durations can be taken from it without overflow.
const NoTime int64 = record.NoTime

// A Record is one element of a stream.
type Record[K, V any] struct {
	Key   K
	Value V
	// Time is the event time.
	Time    int64
	Headers []Header
	// NullKey and NullValue tell null from empty. The field that they speak of
	// then has its zero value.
	NullKey, NullValue bool
}

// WithValue returns the record with another value, which is not null.
func WithValue[K, V, V2 any](r Record[K, V], value V2) Record[K, V2] {
	return Record[K, V2]{Key: r.Key, Value: value, Time: r.Time, Headers: r.Headers, NullKey: r.NullKey}
}

// Tombstone returns the record with a null value of another type.
func Tombstone[V2, K, V any](r Record[K, V]) Record[K, V2] {
	return Record[K, V2]{Key: r.Key, Time: r.Time, Headers: r.Headers, NullKey: r.NullKey, NullValue: true}
}

// An Emit passes a record downstream. It returns no error: if something
// downstream fails, so does the record or timer being handled.
type Emit[K, V any] func(Record[K, V])
