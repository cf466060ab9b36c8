// Package api is what the HTTP routes' server and clients share.
package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// MaxAnswerBytes bounds what a client reads.
const MaxAnswerBytes = 64 << 20

// Staleness is part of an answer about a store.
type Staleness struct {
	// Lag is set if a standby gave it: at most that many changelog offsets are missing from it.
	Lag *int64 `json:"lag,omitempty"`
}

// An Error is an answer other than 200.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// Absent tells a key that is not there from a store or a route that is not.
	Absent bool `json:"absent,omitempty"`
	Staleness
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an error with a status.
func Errorf(status int, format string, args ...any) *Error {
	return &Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// Unavailable returns an error that asking again may mend.
func Unavailable(format string, args ...any) *Error {
	return Errorf(http.StatusServiceUnavailable, format, args...)
}

// StatusOf returns an error's status, or 0 if it has none.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	return 0
}

// An Entry is a key of a store and its value.
type Entry struct {
	Key   json.RawMessage `json:"key"`
	Value json.RawMessage `json:"value"`
	// Partition is given in a Page.
	Partition *int32 `json:"partition,omitempty"`
	Staleness
}

// A Page is a run of entries. Next, unless empty, is the "cursor" of the page after it.
type Page struct {
	Entries []Entry `json:"entries"`
	Next    string  `json:"next,omitempty"`
	Staleness
}

// ErrBroken means that an answer began, and could not be read to its end.
var ErrBroken = errors.New("reading the answer")

// Ask sends a request, as a POST if it has a body, and reads the JSON that answers it.
func Ask[T any](ctx context.Context, client *http.Client, address, token string, body []byte) (answer T, err error) {
	err = Send(ctx, client, address, token, body, Into(&answer))
	return answer, err
}

// Into returns a reader of JSON, for [Send].
func Into[T any](answer *T) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(answer) }
}

// Send is [Ask] for a caller that reads the answer itself.
func Send(ctx context.Context, client *http.Client, address, token string, body []byte, read func(io.Reader) error) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return withoutURL(err)
	}
	// Every request only reads. This tells net/http to send even a POST again if it meets a
	// connection that the server has just closed, and is not itself sent.
	request.Header["Idempotency-Key"] = nil
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	answer := http.MaxBytesReader(nil, response.Body, MaxAnswerBytes)
	if response.StatusCode != http.StatusOK {
		refusal := &Error{Status: response.StatusCode}
		_ = Into(refusal)(answer) // a proxy's refusal has only its status
		refusal.Message = cmp.Or(refusal.Message, response.Status)
		return refusal
	}
	if err := read(answer); err != nil {
		return fmt.Errorf("%w: %w", ErrBroken, err)
	}
	return nil
}

// withoutURL drops the address, which has the keys that were asked for.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
