// Package redisconn makes Redis clients from the settings.
package redisconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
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
	if server.PasswordFile != "" {
		options.CredentialsProviderContext = func(context.Context) (user, password string, err error) {
			err = readPassword(server.PasswordFile, &password)
			return server.User, password, err
		}
	}
	if err == nil && server.TLS {
		files := secrets.TLSFiles{CA: server.CAFile, Cert: server.CertFile, Key: server.KeyFile}
		options.TLSConfig, err = files.Config() // by which a cluster's client knows that it has TLS
		options.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
			now, err := files.Config()
			if err != nil {
				return nil, err
			}
			return redis.NewDialer(&redis.Options{DialTimeout: timeout, TLSConfig: now})(ctx, network, address)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", server, err)
	}
	return redis.NewUniversalClient(options), nil
}

func readPassword(path string, password *string) (err error) {
	if path != "" {
		*password, err = secrets.Password(nil, path)
	}
	return err
}
