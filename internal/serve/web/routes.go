package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/pprof"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/dashboard"
)

func (s *Server) routes() http.Handler {
	callers, private := make(turns, maxRequests), http.NewServeMux()
	private.Handle("GET /{$}", route(s, callers, (*app).page, writeHTML))
	private.Handle("GET /dashboard/live", route(s, callers, (*app).livePage, writeHTML))
	private.Handle("GET /dashboard/", http.StripPrefix("/dashboard", dashboard.Assets()))
	private.Handle("GET /api/v1/topology/summary", route(s, callers, (*app).stormSummary, writeJSON))
	private.Handle("GET /api/v1/topology/{id}", route(s, callers, (*app).stormTopology, writeJSON))
	private.Handle("GET /api/v1/stores/{store}/{key...}", route(s, callers, (*app).get, writeJSON))
	private.Handle("GET /api/v1/stores/{store}", byKeyOrRange(route(s, callers, (*app).get, writeJSON), route(s, callers, (*app).scan, writeJSON)))
	private.Handle("GET /api/v1/call/{function}", route(s, callers, (*app).call, writeJSON))
	if s.settings.HTTP.Pprof {
		private.HandleFunc("GET /debug/pprof/", pprof.Index)
		private.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
		private.HandleFunc("GET /debug/pprof/trace", pprof.Trace)
	}

	all := http.NewServeMux()
	all.Handle("/", s.forOwner(s.withToken(private)))
	all.Handle("/internal/", s.peerRoutes())
	all.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	all.HandleFunc("GET /readyz", s.ready)
	// An app's own metrics may tell of its state.
	all.Handle("GET /metrics", s.forOwner(promhttp.HandlerFor(s.meter, promhttp.HandlerOpts{MaxRequestsInFlight: maxRequests, Timeout: requestTimeout})))
	return s.guarded(all)
}

func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	if meant := r.URL.Query().Get("instance"); meant != "" && meant != s.settings.InstanceID {
		http.Error(w, "another instance has that address", http.StatusMisdirectedRequest)
		return
	}
	if reason := s.meter.Standing().Unready; reason != "" {
		http.Error(w, "not ready: "+reason, http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

func byKeyOrRange(byKey, byRange http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("key") {
			byKey.ServeHTTP(w, r)
		} else {
			byRange.ServeHTTP(w, r)
		}
	}
}

// turns bounds the requests that are at work.
type turns chan struct{}

// route serves a request that needs the app.
func route[T any](s *Server, t turns, answer func(*app, *http.Request) (T, error), write func(http.ResponseWriter, T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var result T
		err := s.within(r.Context(), t, func(ctx context.Context, a *app) (err error) {
			result, err = answer(a, r.WithContext(ctx))
			return err
		})
		if err != nil {
			refuse(w, err)
		} else {
			write(w, result)
		}
	}
}

// within does work in its turn, and for no longer than the time limit or the engine.
func (s *Server) within(ctx context.Context, t turns, work func(context.Context, *app) error) error {
	a := s.enter()
	if a == nil {
		return api.Unavailable("the instance is starting or stopping")
	}
	defer a.requests.Done()
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	select {
	case t <- struct{}{}:
		defer func() { <-t }()
		return work(ctx, a)
	case <-ctx.Done():
		return api.Unavailable("the instance is busy with other requests")
	}
}

func refuse(w http.ResponseWriter, err error) {
	refusal, known := errors.AsType[*api.Error](err)
	if !known {
		refusal = api.Errorf(http.StatusInternalServerError, "%v", err)
	}
	if refusal.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	writeJSON(w, refusal)
}

func writeJSON[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the caller has gone
}

func writeHTML(w http.ResponseWriter, page string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, page)
}
