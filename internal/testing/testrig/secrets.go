package testrig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// File returns the path of a new file with that text.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	check(t, "write a file", os.WriteFile(path, []byte(text), 0o600))
	return path
}

// Certificate returns a PEM file with a key and its certificate for 127.0.0.1. It signs
// itself, so the one file serves as authority, certificate and key, for a server or a client.
func Certificate(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, "make a key", err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	check(t, "make a certificate", err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, "encode a key", err)
	return File(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}))+string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
}

// Overwrite gives a file that share of another's contents, as a program that renews it would.
func Overwrite(t testing.TB, path, from string, share float64) {
	t.Helper()
	text, err := os.ReadFile(from)
	check(t, "read a file", err)
	check(t, "write a file", os.WriteFile(path, text[:int(float64(len(text))*share)], 0o600))
}

// Mutual returns the configuration of a server that has a [Certificate], as its file is at
// each connection, and asks the same of its clients.
func Mutual(certificate string) *tls.Config {
	return &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		pair, err := tls.LoadX509KeyPair(certificate, certificate)
		if err != nil {
			return nil, err
		}
		trusted := x509.NewCertPool()
		trusted.AddCert(pair.Leaf)
		return &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}, nil
	}}
}
