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
	// Callers leave a quarter of the connections to peers, health and metrics.
	callers, private := newTurns(s.door.maxConnections*3/4), http.NewServeMux()
	private.Handle("GET /{$}", s.route(callers, asHTML((*app).page)))
	private.Handle("GET /dashboard/live", s.route(callers, asHTML((*app).livePage)))
	private.Handle("GET /dashboard/", http.StripPrefix("/dashboard", dashboard.Assets()))
	private.Handle("GET /api/v1/topology/summary", s.route(callers, asJSON((*app).stormSummary)))
	private.Handle("GET /api/v1/topology/{id}", s.route(callers, asJSON((*app).stormTopology)))
	private.Handle("GET /api/v1/stores/{store}/{key...}", s.route(callers, writingJSON((*app).get)))
	private.Handle("GET /api/v1/stores/{store}", byKeyOrRange(s.route(callers, writingJSON((*app).get)), s.route(callers, writingJSON((*app).scan))))
	private.Handle("GET /api/v1/call/{function}", s.route(callers, writingJSON((*app).call)))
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
	return s.guarded(s.door.attend(all))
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

// turns bounds the requests that are at work, and those that wait to be.
type turns struct{ working, admitted chan struct{} }

func newTurns(admitted int) turns {
	return turns{make(chan struct{}, maxRequests), make(chan struct{}, admitted)}
}

// An answerer needs the app. If it fails, what it has written is dropped.
type answerer func(*app, http.ResponseWriter, *http.Request) error

func writingJSON(write func(*app, io.Writer, *http.Request) error) answerer {
	return func(a *app, w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("Content-Type", "application/json")
		if err := write(a, w, r); err != nil {
			return err
		}
		_, err := io.WriteString(w, "\n")
		return err
	}
}

func asJSON[T any](answer func(*app, *http.Request) (T, error)) answerer {
	return func(a *app, w http.ResponseWriter, r *http.Request) error {
		value, err := answer(a, r)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "application/json")
		return json.NewEncoder(w).Encode(value)
	}
}

func asHTML(answer func(*app, *http.Request) (string, error)) answerer {
	return func(a *app, w http.ResponseWriter, r *http.Request) error {
		page, err := answer(a, r)
		if err != nil {
			return err
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, err = io.WriteString(w, page)
		return err
	}
}

// route must be given a *response to write to.
func (s *Server) route(t turns, answer answerer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		err := s.within(r.Context(), t, func(ctx context.Context, a *app) error { return answer(a, w, r.WithContext(ctx)) })
		if err != nil {
			w.(*response).reset()
			refuse(w, err)
		}
	}
}

var errBusy = api.Unavailable("the instance is busy with other requests")

// within does work in its turn, and for no longer than the time limit or the engine.
func (s *Server) within(ctx context.Context, t turns, work func(context.Context, *app) error) error {
	a := s.enter()
	if a == nil {
		return api.Unavailable("the instance is starting or stopping")
	}
	defer a.requests.Done()
	select {
	case t.admitted <- struct{}{}:
		defer func() { <-t.admitted }()
	default:
		return errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	defer context.AfterFunc(a.ctx, cancel)()
	select {
	case t.working <- struct{}{}:
		defer func() { <-t.working }()
	case <-ctx.Done():
		return errBusy
	}
	if s.door.awaitDisk(ctx) != nil {
		return errBusy
	}
	return work(ctx, a)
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
	_ = json.NewEncoder(w).Encode(refusal) // the caller has gone
}
