package config

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Guarantee says what a crash may do to the results.
type Guarantee int

// The guarantees.
const (
	ExactlyOnce Guarantee = iota // nothing lost, nothing repeated
	AtLeastOnce                  // nothing lost
	AtMostOnce                   // nothing repeated
)

// An ErrorPolicy says what becomes of a record that cannot be processed.
type ErrorPolicy int

// The error policies.
const (
	// AutoOnError is DeadLetter, but StopOnError where going on would make other answers
	// wrong: at a change to a table, or when every record fails.
	AutoOnError ErrorPolicy = iota
	DeadLetter              // write it to the dead-letter topic
	StopOnError             // commit what came before it, and stop
	SkipOnError             // log it, count it and go on
)

// A GapPolicy says what to do when retention has removed unread input.
type GapPolicy int

// The gap policies.
const (
	StopOnGap GapPolicy = iota // stop, and report what is missing
	SkipGap                    // log it, and go on from the oldest record
)

// A Partitioner is the hash by which producers place keys in partitions.
type Partitioner int

// The partitioners.
const (
	Murmur2 Partitioner = iota // Java clients and franz-go
	CRC32                      // librdkafka and kcat
	FNV                        // Sarama
)

// Until says when an instance stops by itself.
type Until int

// The ways to stop.
const (
	// UntilCancelled runs until the context ends.
	UntilCancelled Until = iota
	// UntilEnd stops once the input that was there at the start has passed
	// through every stage and is committed.
	UntilEnd
	// UntilDrained is UntilEnd, and then closes every open window.
	UntilDrained
)

var (
	guarantees    = []string{"exactly-once", "at-least-once", "at-most-once"}
	errorPolicies = []string{"auto", "dlq", "stop", "skip"}
	gapPolicies   = []string{"stop", "skip"}
	partitioners  = []string{"murmur2", "crc32", "fnv"}
)

func (g Guarantee) String() string   { return nameOf(g, guarantees) }
func (p ErrorPolicy) String() string { return nameOf(p, errorPolicies) }
func (p GapPolicy) String() string   { return nameOf(p, gapPolicies) }
func (p Partitioner) String() string { return nameOf(p, partitioners) }
func (m Mechanism) String() string   { return nameOf(m, mechanisms) }

// UnmarshalText reads "exactly-once", "at-least-once" or "at-most-once".
func (g *Guarantee) UnmarshalText(text []byte) error { return choose(g, guarantees, text) }

// UnmarshalText reads "dlq", "stop" or "skip".
func (p *ErrorPolicy) UnmarshalText(text []byte) error { return choose(p, errorPolicies, text) }

// UnmarshalText reads "stop" or "skip".
func (p *GapPolicy) UnmarshalText(text []byte) error { return choose(p, gapPolicies, text) }

// UnmarshalText reads "murmur2", "crc32" or "fnv".
func (p *Partitioner) UnmarshalText(text []byte) error { return choose(p, partitioners, text) }

// UnmarshalText reads "none", "plain", "scram-sha-256", "scram-sha-512" or "oauthbearer".
func (m *Mechanism) UnmarshalText(text []byte) error { return choose(m, mechanisms, text) }

func known[T ~int](choice T, names []string) bool { return choice >= 0 && int(choice) < len(names) }

func nameOf[T ~int](choice T, names []string) string {
	if !known(choice, names) {
		return fmt.Sprintf("unknown(%d)", int(choice))
	}
	return names[choice]
}

func choose[T ~int](choice *T, names []string, text []byte) error {
	i := slices.Index(names, strings.ToLower(strings.TrimSpace(string(text))))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", text, strings.Join(names, ", "))
	}
	*choice = T(i)
	return nil
}

// Start is where a new app begins to read. The zero value is the earliest
// record.
type Start struct {
	// Latest skips what the input holds when the app first starts.
	Latest bool
	// Time, if set, begins at the first record with that Kafka timestamp or a
	// later one.
	Time time.Time
}

func (s Start) String() string {
	switch {
	case s.Latest:
		return "latest"
	case s.Time.IsZero():
		return "earliest"
	}
	return s.Time.Format(time.RFC3339Nano)
}

// UnmarshalText reads "earliest", "latest" or an RFC 3339 time.
func (s *Start) UnmarshalText(text []byte) error {
	switch word := strings.ToUpper(strings.TrimSpace(string(text))); word {
	case "EARLIEST":
		*s = Start{}
	case "LATEST":
		*s = Start{Latest: true}
	default:
		at, err := time.Parse(time.RFC3339, word)
		if err != nil {
			return fmt.Errorf("%q is not earliest, latest or a time such as 2026-01-31T09:00:00Z", text)
		}
		*s = Start{Time: at}
	}
	return nil
}
