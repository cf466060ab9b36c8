package kafka

import (
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/plan"
)

// A Rejection is a record that a broker has refused, when it was sent alone.
type Rejection struct {
	*plan.Out
	Cause error
}

// Rejected is the error of a write that has failed for some of its records' own sake. It may
// have only the first few of those.
type Rejected []Rejection

func (r Rejected) Error() string {
	return fmt.Sprintf("the broker refuses a record for %s, partition %d: %v", r[0].Topic.Kafka, r[0].Partition, r[0].Cause)
}

func (r Rejected) Unwrap() error { return r[0].Cause }

var recordFaults = []error{kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.MessageTooLarge, kerr.RecordListTooLarge}

// BlamesRecords reports whether a batch was refused for what it holds.
func BlamesRecords(err error) bool {
	return slices.ContainsFunc(recordFaults, func(fault error) bool { return errors.Is(err, fault) })
}
