package secrets

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
)

// TLSFiles are roots and a certificate that may be renewed. Any field may be empty.
type TLSFiles struct {
	CA, Cert, Key string
	Log           *slog.Logger
}

// TLS returns a configuration with those roots and that certificate, for a short-lived client.
func TLS(caFile, certFile, keyFile string) (*tls.Config, error) {
	return TLSFiles{CA: caFile, Cert: certFile, Key: keyFile}.Config()
}

// Config returns the configuration for one connection. Once it has succeeded, it always does.
func (f TLSFiles) Config() (*tls.Config, error) {
	now, err := f.read()
	return now.config(), err
}

type material struct {
	roots *x509.CertPool
	pair  *tls.Certificate
}

func (f TLSFiles) read() (m material, err error) {
	if f.CA != "" {
		m.roots, err = renewed(f.Log, source{"authority", f.CA, ""}, func(texts [][]byte) (*x509.CertPool, error) {
			roots := x509.NewCertPool()
			if !roots.AppendCertsFromPEM(texts[0]) {
				return nil, fmt.Errorf("%s holds no PEM certificate", f.CA)
			}
			return roots, nil
		})
	}
	if f.Cert != "" && err == nil {
		m.pair, err = renewed(f.Log, source{"certificate", f.Cert, f.Key}, func(texts [][]byte) (*tls.Certificate, error) {
			pair, err := tls.X509KeyPair(texts[0], texts[1])
			return &pair, err
		})
		if err != nil {
			err = fmt.Errorf("%s and %s: %w", f.Cert, f.Key, err)
		}
	}
	return m, err
}

func (m material) config() *tls.Config {
	c := &tls.Config{RootCAs: m.roots}
	if m.pair != nil {
		c.Certificates = []tls.Certificate{*m.pair}
	}
	return c
}

// A Transport is a copy of Base with the files as they are at each request. It is replaced
// when they change, since a dialer of its own would not be used through a proxy.
type Transport struct {
	Files TLSFiles
	Base  *http.Transport

	mu      sync.Mutex
	made    material
	current *http.Transport
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	current, err := t.renew()
	if err != nil {
		return nil, err
	}
	return current.RoundTrip(r)
}

func (t *Transport) renew() (*http.Transport, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, err := t.Files.read()
	if err != nil || t.current != nil && now == t.made {
		return t.current, err
	}
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
	t.made, t.current = now, t.Base.Clone()
	// Clone has set the copy up for HTTP/2, which one with a configuration of its own does not speak.
	t.current.TLSClientConfig, t.current.TLSNextProto = now.config(), nil
	return t.current, nil
}

// CloseIdleConnections is what [http.Client] looks for.
func (t *Transport) CloseIdleConnections() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != nil {
		t.current.CloseIdleConnections()
	}
}
