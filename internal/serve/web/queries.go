package web

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/internal/state"
)

const defaultLimit = "100"

// A reading is a request's store, and how its keys and values are written.
type reading struct {
	*plan.Store
	// raw is for keys and values as their codecs write them, in hex.
	raw bool
	// staleness is nil unless the caller accepts a standby's answer.
	staleness *lookup.Staleness
}

func (a *app) readingOf(r *http.Request) (reading, error) {
	args := r.URL.Query()
	store, encoding, standby := a.Graph.Store(r.PathValue("store")), args.Get("encoding"), args.Get("standby")
	switch {
	case store == nil || !store.Queryable():
		return reading{}, api.Errorf(http.StatusNotFound, "there is no store %.100q: the app has %s", r.PathValue("store"), cmp.Or(strings.Join(a.storeNames(), ", "), "none"))
	case encoding != "" && encoding != "hex":
		return reading{}, api.Errorf(http.StatusBadRequest, "encoding can only be hex")
	case args.Has("standby") && standby != "true" && standby != "false":
		return reading{}, api.Errorf(http.StatusBadRequest, "standby can only be true or false")
	case standby == "true":
		return reading{store, encoding == "hex", new(lookup.Staleness)}, nil
	}
	return reading{store, encoding == "hex", nil}, nil
}

func (a *app) storeNames() (names []string) {
	for _, store := range a.Graph.Stores {
		if store.Queryable() {
			names = append(names, store.Name)
		}
	}
	return names
}

// answerer returns the function that answers for a store's keys, or nil.
func (a *app) answerer(store *plan.Store) *plan.Function {
	if f := a.Graph.Function(store.Name); f != nil && f.Store == store.Name {
		return f
	}
	return nil
}

func (s reading) key(text string) (key []byte, err error) {
	if s.raw {
		key, err = hex.DecodeString(text)
	} else {
		key, err = s.Keys.Parse(text)
	}
	if err != nil {
		return nil, api.Errorf(http.StatusBadRequest, "not a key of %s: %v", s.Name, err)
	}
	return append([]byte{}, key...), nil
}

func (s reading) show(e lookup.Entry) api.Entry {
	if s.raw {
		return api.Entry{Key: printer.Text(hex.AppendEncode([]byte{}, e.Key)), Value: printer.Text(hex.AppendEncode([]byte{}, e.Value))}
	}
	return api.Entry{Key: printer.Decoded(e.Key, s.Keys.Decode, printer.Text), Value: printer.Decoded(e.Value, s.Values.Decode, printer.Text)}
}

func (s reading) absent() error {
	refusal := &api.Error{Status: http.StatusNotFound, Message: s.Name + " has no such key", Absent: true}
	if refusal.Lag = s.staleness.Lag(); refusal.Lag != nil {
		refusal.Message += fmt.Sprintf(" in a standby whose lag is %d", *refusal.Lag)
	}
	return refusal
}

// endObject ends an entry or a page. A response keeps its error.
func endObject(w io.Writer, lag *int64) error {
	if lag != nil {
		_, _ = fmt.Fprintf(w, `,"lag":%d`, *lag)
	}
	_, err := io.WriteString(w, "}")
	return err
}

// writeEntry does not go through encoding/json, which would copy a large value twice more.
// It escapes as that does.
func writeEntry(w io.Writer, e api.Entry) error {
	_, _ = io.WriteString(w, `{"key":`)
	writeEscaped(w, e.Key)
	_, _ = io.WriteString(w, `,"value":`)
	writeEscaped(w, e.Value)
	if e.Partition != nil {
		_, _ = fmt.Fprintf(w, `,"partition":%d`, *e.Partition)
	}
	return endObject(w, e.Lag)
}

func writeEscaped(w io.Writer, value json.RawMessage) {
	var escaped bytes.Buffer
	for len(value) > 0 {
		n := min(len(value), 4<<10)
		for n < len(value) && !utf8.RuneStart(value[n]) {
			n++
		}
		escaped.Reset()
		json.HTMLEscape(&escaped, value[:n])
		_, _ = w.Write(escaped.Bytes())
		value = value[n:]
	}
}

func (a *app) get(w io.Writer, r *http.Request) error {
	s, err := a.readingOf(r)
	if err != nil {
		return err
	}
	args, f := r.URL.Query(), a.answerer(s.Store)
	text := cmp.Or(r.PathValue("key"), args.Get("key"))
	switch {
	case f != nil && s.raw: // the hex would be taken for the key, and not found
		return api.Errorf(http.StatusBadRequest, "%s answers with a key's windows: use query.Windows, or leave out encoding", s.Name)
	case f == nil && (args.Has("from") || args.Has("to")):
		return api.Errorf(http.StatusBadRequest, "%s has no windows: ask for a key or for a range, not both", s.Name)
	case f != nil:
		return a.callWith(r, f, map[string]string{"key": text}, func(result json.RawMessage) error {
			if string(result) == "null" {
				return s.absent()
			}
			return writeEntry(w, api.Entry{Key: shownKey(f, text), Value: result})
		})
	}
	key, err := s.key(text)
	if err != nil {
		return err
	}
	found, err := a.Get(r.Context(), s.Store, key, s.staleness, func(e lookup.Entry) error {
		shown := s.show(e)
		shown.Lag = s.staleness.Lag()
		return writeEntry(w, shown)
	})
	if !found {
		return cmp.Or(err, s.absent())
	}
	return err
}

// shownKey returns a function's key as it was asked for, unless its codec has a spelling of its own.
func shownKey(f *plan.Function, text string) json.RawMessage {
	if presenter, is := f.Keys.Typed.(plan.Presenter); is {
		key, _ := presenter.Parse(text) // the call has parsed it
		return printer.Decoded(key, f.Keys.Decode, printer.Text)
	}
	return printer.Text([]byte(text))
}

// scan writes an api.Page.
func (a *app) scan(w io.Writer, r *http.Request) error {
	s, err := a.readingOf(r)
	if err != nil {
		return err
	}
	if a.answerer(s.Store) != nil {
		return api.Errorf(http.StatusBadRequest, "%s is asked by key, and not by range", s.Name)
	}
	span, limit, err := s.rangeOf(r)
	if err != nil {
		return err
	}
	_, _ = io.WriteString(w, `{"entries":[`)
	separator := ""
	next, err := a.Range(r.Context(), s.Store, span, limit, s.staleness, func(e lookup.Entry) error {
		_, _ = io.WriteString(w, separator)
		shown := s.show(e)
		shown.Partition, separator = &e.Partition, ","
		return writeEntry(w, shown)
	})
	_, _ = io.WriteString(w, "]")
	if next != nil {
		_, _ = fmt.Fprintf(w, `,"next":"%x"`, next)
	}
	return cmp.Or(err, endObject(w, s.staleness.Lag()))
}

func (s reading) rangeOf(r *http.Request) (span state.Span, limit int, err error) {
	query := r.URL.Query()
	var fromErr, toErr error
	if query.Has("from") {
		span.From, fromErr = s.key(query.Get("from"))
	}
	if query.Get("cursor") != "" {
		span.From, fromErr = reading{Store: s.Store, raw: true}.key(query.Get("cursor"))
	}
	if query.Has("to") {
		span.To, toErr = s.key(query.Get("to"))
	}
	if limit, _ = strconv.Atoi(cmp.Or(query.Get("limit"), defaultLimit)); limit < 1 || limit > lookup.MaxEntries {
		err = api.Errorf(http.StatusBadRequest, "limit must be from 1 to %d", lookup.MaxEntries)
	}
	return span, limit, errors.Join(fromErr, toErr, err)
}

func (a *app) call(w io.Writer, r *http.Request) error {
	f := a.Graph.Function(r.PathValue("function"))
	if f == nil {
		return api.Errorf(http.StatusNotFound, "there is no function %.100q", r.PathValue("function"))
	}
	return a.callWith(r, f, map[string]string{}, func(result json.RawMessage) error {
		_, err := w.Write(result)
		return err
	})
}

func (a *app) callWith(r *http.Request, f *plan.Function, args map[string]string, use func(json.RawMessage) error) error {
	for name, values := range r.URL.Query() {
		if _, set := args[name]; !set {
			args[name] = values[0]
		}
	}
	for name, value := range args {
		if !utf8.ValidString(name + " " + value) { // it would reach other instances changed
			return api.Errorf(http.StatusBadRequest, "the argument %.100q is not UTF-8", name)
		}
	}
	return a.Call(r.Context(), f, args, use)
}
