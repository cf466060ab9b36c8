package tablejoin

import (
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Inputs are the two topics, less the app's ID.
var Inputs = []string{"orders", "customers"}

// Record returns the change as that app reads it: a big-endian ID, and JSON or a tombstone.
func (c Change) Record(appID string) *kgo.Record {
	r := &kgo.Record{Topic: appID + "-orders", Key: binary.BigEndian.AppendUint64(nil, uint64(c.ID))}
	if c.OfCustomer {
		r.Topic = appID + "-customers"
	}
	switch {
	case c.Deletes:
	case c.OfCustomer:
		r.Value, _ = json.Marshal(c.Customer)
	default:
		r.Value, _ = json.Marshal(c.Order)
	}
	return r
}

// ChangeOf is the inverse of Record.
func ChangeOf(r *kgo.Record, ofCustomer bool) (c Change, err error) {
	c = Change{OfCustomer: ofCustomer, ID: int64(binary.BigEndian.Uint64(r.Key)), Deletes: r.Value == nil}
	switch {
	case c.Deletes:
	case ofCustomer:
		err = json.Unmarshal(r.Value, &c.Customer)
	default:
		err = json.Unmarshal(r.Value, &c.Order)
	}
	return c, err
}

// Results are a table's rows, as text.
type Results map[string]string

// InJSON returns rows as a topic of JSON keys and values has them.
func InJSON[K comparable, V any](rows map[K]V) Results {
	results := make(Results, len(rows))
	for k, v := range rows {
		key, _ := json.Marshal(k)
		value, _ := json.Marshal(v)
		results[string(key)] = string(value)
	}
	return results
}

// Check fails unless a topic ends with these rows, and has a tombstone only for a row that
// was there. No rows at all would prove nothing, so that fails too.
func (want Results) Check(written []*kgo.Record) error {
	got := Results{}
	for _, r := range written {
		if _, there := got[string(r.Key)]; r.Value != nil {
			got[string(r.Key)] = string(r.Value)
		} else if there {
			delete(got, string(r.Key))
		} else {
			return fmt.Errorf("%q has a tombstone at %d/%d, and no row before it", r.Key, r.Partition, r.Offset)
		}
	}
	for key, value := range want {
		if got[key] != value {
			return fmt.Errorf("%q ends as %q, want %q", key, got[key], value)
		}
	}
	if len(got) != len(want) || len(want) == 0 {
		return fmt.Errorf("there are %d rows, and the input gives %d", len(got), len(want))
	}
	return nil
}
