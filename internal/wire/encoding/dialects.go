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

// Wrapping returns the name with another's dialects, which it does not show.
func (n Name) Wrapping(inner Name) Name {
	n.wrapped = &inner
	return n
}

// CutBy returns the name of a format that can give the bytes of each of its parts, or nil
// for bytes that are not its own.
func (n Name) CutBy(cut func(whole []byte) [][]byte) Name {
	n.cut = cut
	return n
}

const compared = "compared"

// Compared names a part of a value that is told from others by its bytes, as a key is.
func Compared(part Name) Name { return Compose(compared, part) }

// A Spoken is a part of a key that has dialects.
type Spoken struct {
	Dialects
	// Bytes is nil if they cannot be cut out of the key.
	Bytes []byte
}

// InKey returns the parts of a key, which may be nil, that have dialects.
func (n Name) InKey(key []byte) (parts []Spoken) {
	switch {
	case n.Dialects != nil:
		return []Spoken{{n.Dialects, key}}
	case n.wrapped != nil:
		return n.wrapped.InKey(key)
	}
	pieces := make([][]byte, len(n.Parts))
	if n.cut != nil && key != nil {
		copy(pieces, n.cut(key))
	}
	for i, part := range n.Parts {
		parts = append(parts, part.InKey(pieces[i])...)
	}
	return parts
}

// InValue is InKey for those parts of a value that are Compared.
func (n Name) InValue() (parts []Spoken) {
	switch {
	case n.Format == compared:
		return n.InKey(nil)
	case n.wrapped != nil:
		return n.wrapped.InValue()
	}
	for _, part := range n.Parts {
		parts = append(parts, part.InValue()...)
	}
	return parts
}
