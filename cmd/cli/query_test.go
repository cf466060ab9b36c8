package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAListThatBreaksOffFails(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("cursor") == "" {
			_, _ = io.WriteString(w, `{"entries":[{"key":"a","value":1}],"next":"6100"}`)
			return
		}
		w.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(w, `{"entries":[{"key":"b","value":2}`)
	}))
	defer server.Close()
	s := newShell(t)
	s.same(s.start("query", "sums", "totals", "--url", server.URL).exits(exitFailure, "incomplete"), `{"key":"a","value":1}`)
}

func TestAStandbysAnswerIsPrintedWithItsLag(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch args := r.URL.Query(); {
		case args.Get("standby") != "true":
			w.WriteHeader(http.StatusBadRequest)
		case args.Has("key"):
			_, _ = io.WriteString(w, `{"key":"a","value":1,"lag":0}`)
		default:
			_, _ = io.WriteString(w, `{"entries":[{"key":"a","value":1}],"lag":7}`)
		}
	}))
	defer server.Close()
	s := newShell(t)
	s.same(s.ok("query", "sums", "totals", "a", "--or-standby", "--url", server.URL), `{"key":"a","value":1,"lag":0}`)
	s.same(s.ok("query", "sums", "totals", "--or-standby", "--url", server.URL), `{"key":"a","value":1,"lag":7}`)
}
