package encoding

// Dialects is for a codec that has several ways to write one value, all of which it reads:
// under one schema ID or another, or as an earlier release did. A key that changed its
// dialect would lose its state, so the manifest holds each key's codec to the first.
type Dialects interface {
	// Family names the codecs that can write each other's dialects.
	Family() string
	// Own returns the dialect that the codec writes. It may ask a server, and fail with a
	// retryable.Error.
	Own() (string, error)
	// Released returns the dialect in which release 1687e09 wrote a key, or any key if that is
	// nil. It is empty if that cannot be told. It may fail as Own does, or because the
	// codec cannot write that dialect.
	Released(key []byte) (string, error)
	// Keep makes the codec write a dialect from now on, and asks no server. It reports false
	// if the codec has been told to keep another.
	Keep(dialect string) bool
}
