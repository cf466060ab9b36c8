// Package names holds the rules for the names that reach Kafka.
package names

import (
	"fmt"
	"regexp"
)

// The topics that every app has, by their names in the topology.
const (
	DeadLetters = "dlq"
	Late        = "late"
	Manifest    = "manifest"
	Resent      = "resent"
	Backups     = "offset-backups"
)

var legal = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// LoadProgress is the topic that says how far each unfinished load has come.
const LoadProgress = "load-progress"

// Check refuses a name that Kafka cannot take, or that would leave the state
// directory when used as a path. What says which name it is.
func Check(what, name string) error {
	if legal.MatchString(name) && name != "." && name != ".." {
		return nil
	}
	return fmt.Errorf("%s is %q, which Kafka cannot take: use 1 to 249 ASCII letters, digits, '.', '_' and '-'", what, name)
}
