package state

import "encoding/json"

// ReadMark returns the mark that the copy had at the snapshot's moment. Its data may be
// ahead of that, and is never behind.
func (s *Snapshot) ReadMark() (mark Mark, _ error) {
	encoded, err := s.reader.get(append(s.prefix, markTag), nil, false)
	if err == nil && encoded != nil && json.Unmarshal(encoded, &mark) != nil {
		err = errBadMark
	}
	return mark, err
}
