package manifest

import (
	"slices"
	"time"
)

// A Load is a store's keys being set from a file, which no reading of the input repeats.
type Load struct {
	Store string `json:"store"`
	// Generation is the first to have it.
	Generation int       `json:"generation"`
	At         time.Time `json:"at"`
}

// LoadsSince returns those that this state has had and a savepoint's has not. The manifest may be nil.
func (m *Manifest) LoadsSince(saved *Manifest) []Load {
	return slices.DeleteFunc(m.clone().Loads, func(l Load) bool {
		return slices.ContainsFunc(saved.Loads, func(had Load) bool { return had.At.Equal(l.At) })
	})
}

// FollowsFrom reports whether reading the input alone leads to this state from the app's at some time.
func (m *Manifest) FollowsFrom(generation int, at time.Time) bool {
	if !m.ComesFrom(generation, at) {
		return false
	}
	for _, input := range m.Inputs {
		if input.Replaced > generation {
			return false
		}
	}
	return !slices.ContainsFunc(m.Loads, func(l Load) bool { return l.Generation > generation })
}
