package web

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"

	"github.com/weirstream/weir/internal/host/loopback"
	"github.com/weirstream/weir/internal/serve/api"
)

// The charts have styles of their own; nothing else comes from outside the binary.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'"

// guarded stands before every route. On loopback it checks the Host header, or a page
// from any site could reach the server through a name that resolves to this machine.
func (s *Server) guarded(next http.Handler) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		if s.settings.HTTP.Loopback() && !s.isOwnHost(r.Host) {
			refuse(w, api.Errorf(http.StatusForbidden, "the Host header must be localhost, a loopback address, or the host of --advertise"))
			return
		}
		next.ServeHTTP(w, r)
	}), maxRequestBytes))
}

func (s *Server) isOwnHost(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost") || strings.EqualFold(host, s.advertised.Hostname())
}

// callerCheck is the context's key for the check of who holds a connection.
type callerCheck struct{}

func withCallerCheck(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, callerCheck{}, sync.OnceValue(func() error { return loopback.Check(ctx, conn) }))
}

// forOwner refuses the machine's other users, unless the settings let them in.
func (s *Server) forOwner(next http.Handler) http.Handler {
	if !s.ownerOnly {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		check := r.Context().Value(callerCheck{}).(func() error)
		if err := check(); err != nil {
			refuse(w, api.Errorf(http.StatusForbidden, "only the user who runs the instance is answered, unless it is given --http-token-file or a port in --http: %v", err))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// withToken takes the token as a bearer's or, from a browser, as any user's password.
func (s *Server) withToken(next http.Handler) http.Handler {
	want := sha256.Sum256([]byte(s.token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, given, _ := r.BasicAuth()
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			given = token
		}
		if got := sha256.Sum256([]byte(given)); s.token != "" && subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", `Basic realm="Weir: any user, and the token as the password"`)
			refuse(w, api.Errorf(http.StatusUnauthorized, "give the token of --http-token-file, as Authorization: Bearer TOKEN"))
			return
		}
		next.ServeHTTP(w, r)
	})
}
