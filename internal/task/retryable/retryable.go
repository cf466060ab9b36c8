// Package retryable marks the errors that may pass. It imports nothing of Weir, so
// that a codec can mark an error without depending on what runs it.
package retryable

// An Error holds its task, and has its step tried again.
type Error struct{ Err error }

func (e Error) Error() string { return e.Err.Error() }
func (e Error) Unwrap() error { return e.Err }
