package config

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// TLS says how to reach Kafka over TLS. Naming a file turns it on. All are PEM, and are
// read for each connection, so they can be renewed.
type TLS struct {
	Enabled bool
	// CAFile replaces the system's roots.
	CAFile string
	// CertFile and KeyFile are the client's certificate, for mutual TLS.
	CertFile, KeyFile string
}

// A Mechanism is a way to log in to Kafka.
type Mechanism int

// The SASL mechanisms.
const (
	NoSASL Mechanism = iota
	Plain
	ScramSHA256
	ScramSHA512
	OAuthBearer
)

var mechanisms = []string{"none", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer"}

// SASL says how to log in to Kafka.
type SASL struct {
	Mechanism Mechanism
	User      string
	// PasswordFile holds the password or, for [OAuthBearer], the token. It is read
	// for each connection, so the secret can be rotated.
	PasswordFile string
}

// HTTP says where an instance serves its dashboard, metrics and queries.
type HTTP struct {
	// Addr is the host:port to listen on. If it is empty, nothing is served. With no
	// token, port 0 takes a free port that answers only this user, and any other port
	// answers every user of the machine.
	Addr string
	// Advertise is the URL by which other instances reach this one. The default is
	// Addr, with the host's name if that is every interface.
	Advertise string
	// TokenFile holds the token that all routes but health and metrics ask for. It is
	// required unless Addr is on loopback. An app's instances must share one token.
	TokenFile string
	// CertFile and KeyFile turn TLS on. CAFile replaces the system's roots in
	// checking the other instances.
	CertFile, KeyFile, CAFile string
	// Pprof serves Go's profiles under /debug/pprof/.
	Pprof bool
}

// Loopback reports whether only this machine can reach Addr.
func (h *HTTP) Loopback() bool {
	host, _, _ := net.SplitHostPort(h.Addr)
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (t *TLS) validate() error {
	if (t.CertFile == "") != (t.KeyFile == "") {
		return errors.New("tls-cert and tls-key go together")
	}
	return nil
}

// An extension is as RFC 7628 has it, with Kafka's rule that it has a value.
var extensionKey, extensionValue = regexp.MustCompile(`^[A-Za-z]+$`), regexp.MustCompile(`^[ -~\t\r\n]+$`)

func (s *SASL) validate(extensions map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(extensions)) {
		if !extensionKey.MatchString(key) || key == "auth" || !extensionValue.MatchString(extensions[key]) {
			return fmt.Errorf("sasl-extensions has %q: give a key of letters alone, other than auth, and a value of printable ASCII", key)
		}
	}
	switch {
	case len(extensions) > 0 && s.Mechanism != OAuthBearer:
		return errors.New("sasl-extensions needs sasl-mechanism oauthbearer")
	case !known(s.Mechanism, mechanisms):
		return errors.New("sasl-mechanism is unknown")
	case s.Mechanism == NoSASL && (s.User != "" || s.PasswordFile != ""):
		return errors.New("sasl-user and sasl-password-file need a sasl-mechanism")
	case s.Mechanism != NoSASL && s.PasswordFile == "":
		return errors.New("sasl-mechanism needs a sasl-password-file")
	case s.Mechanism != NoSASL && s.Mechanism != OAuthBearer && s.User == "":
		return errors.New("sasl-mechanism needs a sasl-user")
	}
	return nil
}

func (h *HTTP) validate() error {
	if h.Addr == "" {
		return nil
	}
	if _, _, err := net.SplitHostPort(h.Addr); err != nil {
		return fmt.Errorf("http is %q: give HOST:PORT, as in localhost:8080", h.Addr)
	}
	advertised, err := url.Parse(h.Advertise)
	switch {
	case !h.Loopback() && h.TokenFile == "":
		return fmt.Errorf("http is %q, which other machines can reach: give an http-token-file, or listen on localhost", h.Addr)
	case (h.CertFile == "") != (h.KeyFile == ""):
		return errors.New("http-cert and http-key go together")
	case h.Advertise != "" && (err != nil || advertised.Scheme != "http" && advertised.Scheme != "https" || advertised.Host == "" || advertised.User != nil):
		return errors.New("advertise must be a URL with no user or password, as in http://app-1:8080")
	}
	return nil
}
