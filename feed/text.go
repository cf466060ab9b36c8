package feed

import (
	"fmt"
	"io"
)

// Text returns the file as UTF-8, for a reader that does not go by lines. A byte order mark
// stays, and bytes that are invalid in the file's encoding are invalid in UTF-8 too.
func (s Source) Text() (io.Reader, error) {
	text, _, err := decode(s)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	return text, nil
}
