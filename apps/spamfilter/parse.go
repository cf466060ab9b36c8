package spamfilter

import (
	"encoding/json"
	"errors"

	"github.com/weirstream/weir/feed"
)

// A mail with a label is for training, and one without is to be scored.
type mail struct {
	ID      mailID  `json:"id"`
	Message *string `json:"message"`
	IsSpam  *bool   `json:"isSpam"`
}

func (m *mail) check() error {
	switch {
	case m.Message == nil:
		return errors.New(`the mail has no "message"`)
	case m.ID == "" && m.IsSpam == nil:
		return errors.New(`the mail has no "id"`)
	}
	return nil
}

// A mailID is a string, or the text of a number.
type mailID string

func (id *mailID) UnmarshalJSON(text []byte) error {
	if first := text[0]; first == '-' || '0' <= first && first <= '9' {
		*id = mailID(text)
		return nil
	}
	return json.Unmarshal(text, (*string)(id))
}

// parse reads mails from JSON Lines, and sends those with a label to training.
func parse(file *feed.File, emit func(feed.Record)) error {
	return feed.JSONLines(file, func(m mail, line []byte) error {
		if err := m.check(); err != nil {
			return err
		}
		record := feed.Record{Value: line}
		if m.IsSpam != nil {
			record.Topic = training.Name()
		}
		emit(record)
		return nil
	})
}
