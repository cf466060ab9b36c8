// Package redisconn makes Redis clients from the settings.
package redisconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weirstream/weir/config"
)

// New returns a client that has not connected yet. The timeout is for each dial,
// read and write. Retries are few, as every caller has its own.
func New(server config.Redis, timeout time.Duration) (redis.UniversalClient, error) {
	if !server.Given() {
		return nil, errors.New("no Redis address is given")
	}
	options := &redis.UniversalOptions{
		Addrs: server.Addrs, MasterName: server.Master, IsClusterMode: server.Cluster, DB: server.DB,
		Username: server.User, Password: server.Password,
		DialTimeout: timeout, ReadTimeout: timeout, WriteTimeout: timeout, ContextTimeoutEnabled: true,
		DialerRetries: 1, MaxRetries: 1, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}
	err := errors.Join(server.Validate(), readPassword(server.PasswordFile, &options.Password), readPassword(server.SentinelPasswordFile, &options.SentinelPassword))
	if err == nil && server.TLS {
		options.TLSConfig, err = tlsConfig(server)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", server, err)
	}
	return redis.NewUniversalClient(options), nil
}

func readPassword(path string, password *string) error {
	if path == "" {
		return nil
	}
	text, err := os.ReadFile(path)
	*password = strings.TrimRight(strings.TrimPrefix(string(text), "\uFEFF"), "\r\n")
	return err
}

func tlsConfig(server config.Redis) (*tls.Config, error) {
	c := new(tls.Config)
	if server.CAFile != "" {
		pem, err := os.ReadFile(server.CAFile)
		if err != nil {
			return nil, err
		}
		if c.RootCAs = x509.NewCertPool(); !c.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", server.CAFile)
		}
	}
	if server.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(server.CertFile, server.KeyFile)
		if err != nil {
			return nil, err
		}
		c.Certificates = []tls.Certificate{pair}
	}
	return c, nil
}
