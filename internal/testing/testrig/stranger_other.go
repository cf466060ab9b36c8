//go:build !linux

package testrig

import "testing"

// Stranger skips the test: only on Linux can one thread act as another user.
func Stranger(t testing.TB) func(work func()) {
	t.Skip("acting as another user needs Linux")
	return nil
}
