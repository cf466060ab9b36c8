// Package deadletter lists an app's dead letters, and resends or discards them.
package deadletter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/internal/wire/letter"
	"github.com/weirstream/weir/internal/wire/record"
)

// A State says what has become of a letter, or why it cannot be resent as it is.
type State string

// The states of a letter.
const (
	Waiting   State = "waiting"
	Resent    State = "resent"
	Discarded State = "discarded"
	Replayed  State = "replayed"  // the app has gone back to before it, or begun afresh
	Truncated State = "truncated" // the letter has only the start of the record
	Foreign   State = "foreign"   // this version of the app has no such step

	// These are of letters of version 1.
	Timer     State = "timer"     // it describes a result, and does not hold it
	Partial   State = "partial"   // the rest of its record has been processed
	Unordered State = "unordered" // its table may have a newer change
)

func (s State) isOpen() bool { return s != Resent && s != Discarded && s != Replayed }

// A Letter is a dead letter as it is shown. Its topic, partition and offset are where the
// app read the record that led to it.
type Letter struct {
	// ID is its own partition and offset.
	ID        string          `json:"id"`
	State     State           `json:"state"`
	Time      time.Time       `json:"time"`
	Step      string          `json:"step"`
	Topic     string          `json:"topic"`
	Partition int32           `json:"partition"`
	Offset    int64           `json:"offset"`
	Reason    string          `json:"reason"`
	Key       json.RawMessage `json:"key"`
	Value     json.RawMessage `json:"value"`
}

// A Filter picks the letters that match all of its fields that are set.
type Filter struct {
	IDs []string
	// Key is as it is listed, as the app reads it, or its bytes.
	Key *string
	// Step is the entry, its name, or the operator that failed.
	Step string
	// Reason is a part of the reason, in any case.
	Reason string
	// Since and Before bound when the letter was written.
	Since, Before time.Time
}

// IsSet reports whether it leaves any letter out.
func (f Filter) IsSet() bool {
	return len(f.IDs) > 0 || f.Key != nil || f.Step != "" || f.Reason != "" || !f.Since.IsZero() || !f.Before.IsZero()
}

func (f Filter) matches(h *held) bool {
	failed, _, _ := strings.Cut(h.Reason, ": ")
	return (len(f.IDs) == 0 || slices.Contains(f.IDs, h.id())) &&
		(f.Key == nil || h.hasKey(*f.Key)) &&
		(f.Step == "" || slices.Contains([]string{h.Step, plan.ParseEntry(h.Step).Name, failed}, f.Step)) &&
		strings.Contains(strings.ToLower(h.Reason), strings.ToLower(f.Reason)) &&
		!h.written.Before(f.Since) && (f.Before.IsZero() || h.written.Before(f.Before))
}

// A held letter is one as it was read, and valid until the next is.
type held struct {
	letter.Letter
	plan.Entrance
	at      place
	written time.Time
	state   State
	// version1 says that its step was worked out here, and not recorded.
	version1 bool
}

type place struct {
	partition int32
	offset    int64
}

func (h *held) id() string { return fmt.Sprintf("%d:%d", h.at.partition, h.at.offset) }

func (h *held) isVoidIn(m *manifest.Manifest) bool {
	return m.VoidsLetter(h.Writer.Generation, h.at.partition, h.at.offset)
}

func (h *held) shownKey() json.RawMessage { return printer.Decoded(h.Key, h.Keys.Decode, printer.Text) }

// hasKey also finds a window's result by the key that it is for.
func (h *held) hasKey(text string) bool {
	if h.Key != nil && string(h.Key) == text {
		return true
	}
	shown := h.shownKey()
	var window struct{ Key json.RawMessage }
	if h.Keys.Encoding.Format == "window" && json.Unmarshal(shown, &window) == nil && says(window.Key, text) {
		return true
	}
	return says(shown, text) || says(h.decodedKey(), text)
}

// decodedKey lacks the envelope that a listed key may have, as a captured table's does.
func (h *held) decodedKey() json.RawMessage {
	if h.Key == nil || h.Keys.Decode == nil {
		return h.shownKey()
	}
	key, undecodable := h.Keys.Decode(h.Key)
	text, err := printer.Marshal(key)
	if _, isBytes := key.([]byte); undecodable != nil || err != nil || isBytes {
		return h.shownKey()
	}
	return text
}

func says(shown json.RawMessage, text string) bool {
	var unquoted string
	return escaped(shown) == escaped(printer.Value([]byte(text))) || json.Unmarshal(shown, &unquoted) == nil && unquoted == text && shown[0] == '"'
}

// escaped gives <, > and & one spelling.
func escaped(text json.RawMessage) string {
	var out bytes.Buffer
	json.HTMLEscape(&out, text)
	return out.String()
}

func (h *held) shown() Letter {
	value := printer.Value(h.Value)
	if !isText(h.Values) {
		value = printer.Decoded(h.Value, h.Values.Decode, printer.Value)
	}
	return Letter{
		ID: h.id(), State: h.state, Time: h.written, Step: h.Step, Topic: h.Topic, Partition: h.Partition, Offset: h.Offset,
		Reason: h.Reason, Key: h.shownKey(), Value: value,
	}
}

// Show returns the key and the value of a dead letter or a late record, as they would be listed.
func Show(g *plan.Graph, raw *record.Raw) (key, value json.RawMessage) {
	h := held{Letter: letter.Parse(raw)}
	h.Entrance = g.Entrance(plan.ParseEntry(h.Step))
	for _, t := range g.Topics { // a late record names only its topic, which may be of any generation
		if h.Step == "" && (h.Topic == t.Kafka || t.IsInternal() && strings.HasPrefix(h.Topic, t.Kafka+"-g")) {
			h.Keys, h.Values = t.Keys, t.Values
		}
	}
	shown := h.shown()
	return shown.Key, shown.Value
}

// isText reports whether a codec's bytes may be what a person reads and types.
func isText(c plan.Codec) bool {
	return c.Encoding.Given || slices.Contains([]string{"", "bytes", "json", "unnamed"}, c.Encoding.Format)
}
