// Package upgrades tests, on random pairs of versions of an app, that an upgrade or a
// rollback with work in flight is either refused or exact.
package upgrades
