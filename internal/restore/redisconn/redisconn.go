// Package redisconn makes Redis clients from the settings.
package redisconn

import (
	"errors"
	"fmt"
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
	if err == nil && server.TLS {
		options.TLSConfig, err = secrets.TLS(server.CAFile, server.CertFile, server.KeyFile)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", server, err)
	}
	return redis.NewUniversalClient(options), nil
}

func readPassword(path string, password *string) (err error) {
	if path != "" {
		*password, err = secrets.Read(path)
	}
	return err
}
