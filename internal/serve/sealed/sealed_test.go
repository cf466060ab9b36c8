package sealed_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/sealed"
)

func keyOf(t *testing.T, appID, token string) *sealed.Key {
	key, err := sealed.NewKey(appID, token)
	if err != nil {
		t.Fatal(err)
	}
	return key
}

// A wire takes every request to one handler, whatever its URL, and keeps what passes.
type wire struct {
	to               http.Handler
	question, answer []byte
}

func (w *wire) RoundTrip(r *http.Request) (*http.Response, error) {
	w.question, _ = io.ReadAll(r.Body)
	recorder := httptest.NewRecorder()
	w.to.ServeHTTP(recorder, httptest.NewRequest(r.Method, r.URL.String(), bytes.NewReader(w.question)))
	w.answer = bytes.Clone(recorder.Body.Bytes())
	return recorder.Result(), nil
}

func (w *wire) ask(t *testing.T, key *sealed.Key, address string) (string, error) {
	return api.Ask[string](t.Context(), &http.Client{Transport: key.Transport(w)}, address, "", []byte(`"private"`))
}

var echo = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/refuse" {
		w.WriteHeader(http.StatusBadRequest)
	}
	_, _ = io.Copy(w, r.Body)
})

func TestOnlyTheEndsCanReadAnExchange(t *testing.T) {
	key := keyOf(t, "app", "sesame")
	w := &wire{to: keyOf(t, "app", "sesame").Handler("http://a", echo)}
	if answer, err := w.ask(t, key, "http://a/ask"); answer != "private" || err != nil {
		t.Errorf("got %q, %v", answer, err)
	}
	if passed := string(w.question) + string(w.answer); strings.Contains(passed, "private") || strings.Contains(passed, "sesame") {
		t.Errorf("%q passed", passed)
	}
	if _, err := w.ask(t, key, "http://a/refuse"); api.StatusOf(err) != http.StatusBadRequest {
		t.Errorf("a refusal came as %v", err)
	}
}

func TestNoOtherAnswerIsBelieved(t *testing.T) {
	key := keyOf(t, "app", "sesame")
	earlier := &wire{to: key.Handler("http://a", echo)}
	if _, err := earlier.ask(t, key, "http://a/ask"); err != nil {
		t.Fatal(err)
	}
	unreached := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a question was opened") })
	for name, handler := range map[string]http.Handler{
		"another token":      keyOf(t, "app", "other").Handler("http://a", unreached),
		"another app":        keyOf(t, "other", "sesame").Handler("http://a", unreached),
		"passed to another":  key.Handler("http://b", unreached),
		"another route":      http.StripPrefix("/as", key.Handler("http://a", unreached)),
		"its own question":   http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.CopyN(io.Discard, r.Body, 32); echo(w, r) }),
		"an earlier answer":  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(earlier.answer) }),
		"an unsealed answer": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `"made up"`) }),
		"an unsealed error":  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadRequest) }),
	} {
		answer, err := (&wire{to: handler}).ask(t, key, "http://a/ask")
		if err == nil || api.StatusOf(err) != 0 || !strings.Contains(err.Error(), "--http-token-file") {
			t.Errorf("%s gave %q, %v", name, answer, err)
		}
	}
}

// A spoiler changes each answer on its way.
type spoiler struct {
	wire
	spoil func([]byte) []byte
}

func (s *spoiler) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := s.wire.RoundTrip(r)
	response.Body = io.NopCloser(bytes.NewReader(s.spoil(s.answer)))
	return response, err
}

func TestALongAnswerOpensOnlyWholeAndInOrder(t *testing.T) {
	const plain, chunk = 16 << 10, 16<<10 + 28
	key := keyOf(t, "app", "sesame")
	for _, size := range []int{3*plain - 3, 3*plain - 2, 3 * plain} { // with the status, the second ends with a chunk
		want := bytes.Repeat([]byte("x"), size)
		for name, spoil := range map[string]func([]byte) []byte{
			"whole":           func(b []byte) []byte { return b },
			"cut in a chunk":  func(b []byte) []byte { return b[:len(b)-1] },
			"cut at a chunk":  func(b []byte) []byte { return b[:len(b)/chunk*chunk] },
			"a chunk missing": func(b []byte) []byte { return append(b[:chunk], b[2*chunk:]...) },
		} {
			client := &http.Client{Transport: key.Transport(&spoiler{wire{to: key.Handler("http://a", echo)}, spoil})}
			var got []byte
			err := api.Send(t.Context(), client, "http://a/ask", "", want, func(body io.Reader) (err error) {
				got, err = io.ReadAll(body)
				return err
			})
			if (name == "whole") != (err == nil) || err == nil && !bytes.Equal(got, want) {
				t.Errorf("%d bytes, %s, gave %d: %v", size, name, len(got), err)
			}
		}
	}
}
