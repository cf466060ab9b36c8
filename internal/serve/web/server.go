// Package web is an instance's HTTP server: health, metrics, queries, Storm's routes and
// the dashboard.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/serve/metrics"
	"github.com/weirstream/weir/internal/serve/sealed"
	"github.com/weirstream/weir/internal/serve/spool"
	"github.com/weirstream/weir/internal/task"
)

const (
	// requestTimeout bounds a query, on all the instances that it reaches.
	requestTimeout  = 10 * time.Second
	maxHeaderBytes  = 64 << 10
	maxRequestBytes = 1 << 20
	// maxRequests is how many may be at work for callers, and as many again for peers.
	maxRequests = 32
	// maxSpooledBytes bounds the disk that requests and answers take.
	maxSpooledBytes = 2 << 30
)

// A Server listens from the instance's start. Until Serve is called, and after it has
// returned, only health and metrics answer.
type Server struct {
	// URL is how other instances reach this one.
	URL string

	settings *config.Settings
	meter    *metrics.Meter
	// ownerOnly holds when the settings let no one else in: they have no token, and name no port.
	ownerOnly  bool
	token      string
	peerKey    *sealed.Key // nil with no token
	trust      secrets.TLSFiles
	advertised *url.URL
	door       *door
	room       *lookup.Room
	http       *http.Server

	mu  sync.Mutex
	app *app
}

// An app is what requests need of an engine, and lasts as long.
type app struct {
	*Server
	*lookup.Router
	ctx      context.Context
	cluster  kafka.Cluster
	requests sync.WaitGroup
}

// Listen starts a server as the settings say. Large answers pass through the directory.
func Listen(settings *config.Settings, meter *metrics.Meter, dir string) (*Server, error) {
	spools := &spool.Dir{Path: dir, MaxBytes: maxSpooledBytes}
	s := &Server{
		settings: settings, meter: meter, door: newDoor(settings.Memory, spools),
		room: lookup.NewRoom(settings.Memory*task.QueryShare/100, spools),
	}
	listener, err := s.listen()
	if err != nil {
		return nil, fmt.Errorf("cannot serve HTTP on %s (--http): %w", settings.HTTP.Addr, err)
	}
	log := settings.Log()
	s.http = s.door.server(s.routes())
	s.http.ErrorLog = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the HTTP server has stopped", "error", err)
		}
	}()
	log.Info("serving the dashboard, metrics and queries", "url", s.URL, "listening", listener.Addr())
	if settings.Hooks.OnServe != nil {
		settings.Hooks.OnServe(s.URL)
	}
	return s, nil
}

func (s *Server) listen() (listener net.Listener, err error) {
	options := s.settings.HTTP
	if options.TokenFile != "" {
		if s.token, err = secrets.Read(options.TokenFile); err != nil {
			return nil, err
		}
		if s.peerKey, err = sealed.NewKey(s.settings.AppID, s.token); err != nil {
			return nil, err
		}
	}
	s.ownerOnly = s.token == "" && !namesPort(options.Addr)
	s.trust = secrets.TLSFiles{CA: options.CAFile, Cert: options.CertFile, Key: options.KeyFile, Log: s.settings.Log()}
	if _, err = s.trust.Config(); err != nil {
		return nil, err
	}
	if listener, err = net.Listen("tcp", options.Addr); err != nil {
		return nil, err
	}
	s.advertised = &url.URL{Scheme: "http", Host: reachable(options.Addr, listener.Addr().(*net.TCPAddr))}
	if options.CertFile != "" {
		renewing := &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.trust.Config() }}
		s.advertised.Scheme, listener = "https", tls.NewListener(listener, renewing)
	}
	if options.Advertise != "" {
		s.advertised, _ = url.Parse(options.Advertise) // the settings are valid
	}
	s.URL = strings.TrimRight(s.advertised.String(), "/")
	return listener, nil
}

func namesPort(address string) bool {
	_, service, _ := net.SplitHostPort(address)
	port, _ := net.LookupPort("tcp", service)
	return port != 0
}

func reachable(asked string, bound *net.TCPAddr) string {
	host, _, _ := net.SplitHostPort(asked)
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		host = name
	}
	return net.JoinHostPort(host, fmt.Sprint(bound.Port))
}

// Close drops every connection.
func (s *Server) Close() {
	s.door.close()
	_ = s.http.Close()
}

// Serve answers for an engine until the context ends, and then waits for the requests
// that are using it. It fills in the router's peers and room.
func (s *Server) Serve(ctx context.Context, cluster kafka.Cluster, router *lookup.Router) {
	client, release := s.peerClient()
	defer release()
	router.Peers, router.Room = lookup.NewDirectory(cluster, s.settings.AppID, client), s.room
	a := &app{Server: s, Router: router, ctx: ctx, cluster: cluster}
	s.setApp(a)
	<-ctx.Done()
	s.setApp(nil)
	a.requests.Wait()
}

func (s *Server) setApp(a *app) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.app = a
}

// enter returns the app, if there is one, with a request added that must be done.
func (s *Server) enter() *app {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.app != nil {
		s.app.requests.Add(1)
	}
	return s.app
}
