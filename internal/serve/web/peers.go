package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/weirstream/weir/internal/host/loopback"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/serve/metrics"
)

// peerRoutes are what other instances ask. They have turns of their own, or two busy
// instances would wait for each other.
func (s *Server) peerRoutes() http.Handler {
	peers, routes := newTurns(s.door.maxConnections), http.NewServeMux()
	routes.Handle("POST /internal/v1/{app}/{instance}/answer", s.route(peers, writingJSON((*app).answerPeer)))
	routes.Handle("POST /internal/v1/{app}/{instance}/report", s.route(peers, asJSON((*app).reportToPeer)))
	if s.peerKey != nil {
		return s.peerKey.Handler(s.URL, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			held := record(s.door.spools, w, r, routes)
			defer held.body.Close()
			held.send(w)
		}))
	}
	return s.forOwner(routes)
}

// peerClient holds members to what the instance asks of its own callers: the token, or being
// its user. It takes no proxy and follows no redirect.
func (s *Server) peerClient() (client *http.Client, release func()) {
	transport := &secrets.Transport{Files: s.trust, Base: &http.Transport{MaxIdleConnsPerHost: 16, IdleConnTimeout: 30 * time.Second}}
	client = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	switch {
	case s.peerKey != nil:
		client.Transport = s.peerKey.Transport(transport)
	case s.ownerOnly:
		transport.Base.DialContext = dialOwner
	}
	return client, transport.CloseIdleConnections
}

func dialOwner(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := loopback.Dial(ctx, network, address)
	if errors.Is(err, loopback.ErrStranger) {
		err = fmt.Errorf("%w: give every instance the same --http-token-file", err)
	}
	return conn, err
}

// checkMeant refuses what was meant for the instance that had this address before, or
// that has it on another machine's loopback.
func (a *app) checkMeant(r *http.Request) error {
	if r.PathValue("app") != a.settings.AppID || r.PathValue("instance") != a.settings.InstanceID {
		return api.Unavailable("another instance has that address: give each an --http and --advertise that the others can reach")
	}
	return nil
}

func (a *app) answerPeer(w io.Writer, r *http.Request) error {
	if err := a.checkMeant(r); err != nil {
		return err
	}
	var q lookup.Question
	if err := json.NewDecoder(r.Body).Decode(&q); err != nil {
		return api.Errorf(http.StatusBadRequest, "reading the question: %v", err)
	}
	return a.Answer(r.Context(), q, w)
}

func (a *app) reportToPeer(r *http.Request) (metrics.Report, error) {
	return a.meter.Report(), a.checkMeant(r)
}
