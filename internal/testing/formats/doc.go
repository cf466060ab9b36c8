// Package formats has no code. Its tests open a committed sample of everything that
// each released format version stores, and carry the apps on from there.
package formats
