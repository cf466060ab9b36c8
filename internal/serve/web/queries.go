package web

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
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
}

func (a *app) readingOf(r *http.Request) (reading, error) {
	store, encoding := a.Graph.Store(r.PathValue("store")), r.URL.Query().Get("encoding")
	switch {
	case store == nil || !store.Queryable():
		return reading{}, api.Errorf(http.StatusNotFound, "there is no store %.100q: the app has %s", r.PathValue("store"), cmp.Or(strings.Join(a.storeNames(), ", "), "none"))
	case encoding != "" && encoding != "hex":
		return reading{}, api.Errorf(http.StatusBadRequest, "encoding can only be hex")
	}
	return reading{store, encoding == "hex"}, nil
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

func absent(store *plan.Store) error {
	return &api.Error{Status: http.StatusNotFound, Message: store.Name + " has no such key", Absent: true}
}

func (a *app) get(r *http.Request) (shown api.Entry, err error) {
	s, err := a.readingOf(r)
	if err != nil {
		return shown, err
	}
	args, f := r.URL.Query(), a.answerer(s.Store)
	text := cmp.Or(r.PathValue("key"), args.Get("key"))
	switch {
	case f != nil && s.raw: // the hex would be taken for the key, and not found
		return shown, api.Errorf(http.StatusBadRequest, "%s answers with a key's windows: use query.Windows, or leave out encoding", s.Name)
	case f == nil && (args.Has("from") || args.Has("to")):
		return shown, api.Errorf(http.StatusBadRequest, "%s has no windows: ask for a key or for a range, not both", s.Name)
	case f != nil:
		shown.Key = printer.Text([]byte(text))
		if shown.Value, err = a.callWith(r, f, map[string]string{"key": text}); string(shown.Value) == "null" {
			err = absent(s.Store)
		}
		return shown, err
	}
	key, err := s.key(text)
	if err != nil {
		return shown, err
	}
	found, err := a.Get(r.Context(), s.Store, key)
	if found == nil {
		return shown, cmp.Or(err, absent(s.Store))
	}
	return s.show(*found), nil
}

func (a *app) scan(r *http.Request) (page api.Page, err error) {
	s, err := a.readingOf(r)
	if err != nil {
		return page, err
	}
	if a.answerer(s.Store) != nil {
		return page, api.Errorf(http.StatusBadRequest, "%s is asked by key, and not by range", s.Name)
	}
	span, limit, err := s.rangeOf(r)
	if err != nil {
		return page, err
	}
	entries, next, err := a.Range(r.Context(), s.Store, span, limit)
	page = api.Page{Entries: make([]api.Entry, len(entries)), Next: hex.EncodeToString(next)}
	for i, e := range entries {
		page.Entries[i] = s.show(e)
		page.Entries[i].Partition = &e.Partition
	}
	return page, err
}

func (s reading) rangeOf(r *http.Request) (span state.Span, limit int, err error) {
	query := r.URL.Query()
	var fromErr, toErr error
	if query.Has("from") {
		span.From, fromErr = s.key(query.Get("from"))
	}
	if query.Get("cursor") != "" {
		span.From, fromErr = reading{s.Store, true}.key(query.Get("cursor"))
	}
	if query.Has("to") {
		span.To, toErr = s.key(query.Get("to"))
	}
	if limit, _ = strconv.Atoi(cmp.Or(query.Get("limit"), defaultLimit)); limit < 1 || limit > lookup.MaxEntries {
		err = api.Errorf(http.StatusBadRequest, "limit must be from 1 to %d", lookup.MaxEntries)
	}
	return span, limit, errors.Join(fromErr, toErr, err)
}

func (a *app) call(r *http.Request) (json.RawMessage, error) {
	f := a.Graph.Function(r.PathValue("function"))
	if f == nil {
		return nil, api.Errorf(http.StatusNotFound, "there is no function %.100q", r.PathValue("function"))
	}
	return a.callWith(r, f, map[string]string{})
}

func (a *app) callWith(r *http.Request, f *plan.Function, args map[string]string) (json.RawMessage, error) {
	for name, values := range r.URL.Query() {
		if _, set := args[name]; !set {
			args[name] = values[0]
		}
	}
	for name, value := range args {
		if !utf8.ValidString(name + " " + value) { // it would reach other instances changed
			return nil, api.Errorf(http.StatusBadRequest, "the argument %.100q is not UTF-8", name)
		}
	}
	return a.Call(r.Context(), f, args)
}
