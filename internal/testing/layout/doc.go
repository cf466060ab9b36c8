// Package layout has the tests that hold the tree to docs/architecture.md.
package layout
