package franz

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host/secrets"
)

func securityOptions(settings *config.Settings) (options []kgo.Opt, err error) {
	if settings.TLS != (config.TLS{}) {
		if options, err = tlsOptions(settings); err != nil {
			return nil, err
		}
	}
	if settings.SASL.Mechanism != config.NoSASL {
		if _, err := secrets.Password(settings.Log(), settings.SASL.PasswordFile); err != nil {
			return nil, fmt.Errorf("--sasl-password-file: %w", err)
		}
		options = append(options, kgo.SASL(mechanism(settings)))
	}
	return options, nil
}

func tlsOptions(settings *config.Settings) ([]kgo.Opt, error) {
	d := &dialer{files: secrets.TLSFiles{CA: settings.TLS.CAFile, Cert: settings.TLS.CertFile, Key: settings.TLS.KeyFile, Log: settings.Log()}}
	now, err := d.files.Config()
	if err != nil {
		return nil, err
	}
	// franz-go takes a dialer or a configuration, and not both. If the user's options have
	// either, they meet a configuration: theirs replaces it, and their dialer is refused
	// where it would have replaced Weir's, and so turned TLS off.
	fixed, renewing := kgo.DialTLSConfig(now), kgo.Dialer(d.dial)
	for _, probe := range []kgo.Opt{fixed, renewing} {
		if kgo.ValidateOpts(append([]kgo.Opt{probe}, settings.KafkaOptions...)...) != nil {
			return []kgo.Opt{fixed}, nil
		}
	}
	return []kgo.Opt{renewing, kgo.WithHooks(d)}, nil
}

// A dialer uses the files as they are at each connection.
type dialer struct {
	files secrets.TLSFiles
	plain net.Dialer
}

// OnNewClient takes the timeout that franz-go's own dialer would have had.
func (d *dialer) OnNewClient(client *kgo.Client) {
	d.plain.Timeout, _ = client.OptValue(kgo.DialTimeout).(time.Duration)
}

func (d *dialer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	now, err := d.files.Config()
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: &d.plain, Config: now}).DialContext(ctx, network, address)
}

func mechanism(settings *config.Settings) sasl.Mechanism {
	login := settings.SASL
	scramAuth := withSecret(settings, func(password string) scram.Auth { return scram.Auth{User: login.User, Pass: password} })
	switch login.Mechanism {
	case config.ScramSHA256:
		return scram.Sha256(scramAuth)
	case config.ScramSHA512:
		return scram.Sha512(scramAuth)
	case config.OAuthBearer:
		return oauth.Oauth(withSecret(settings, func(token string) oauth.Auth { return oauth.Auth{Token: token, Extensions: settings.SASLExtensions} }))
	}
	return plain.Plain(withSecret(settings, func(password string) plain.Auth { return plain.Auth{User: login.User, Pass: password} }))
}

func withSecret[A any](settings *config.Settings, auth func(secret string) A) func(context.Context) (A, error) {
	log, path := settings.Log(), settings.SASL.PasswordFile
	return func(context.Context) (A, error) {
		secret, err := secrets.Password(log, path)
		return auth(secret), err
	}
}

func untrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// explainConnect names the settings that a failure to connect points to.
func explainConnect(err error, settings *config.Settings) string {
	refused, unsupported := errors.Is(err, kerr.SaslAuthenticationFailed), errors.Is(err, kerr.UnsupportedSaslMechanism) || errors.Is(err, kerr.IllegalSaslState)
	switch {
	case (refused || unsupported) && settings.SASL.Mechanism == config.NoSASL:
		return "it refused the login that the program's KafkaOptions give"
	case refused && settings.SASL.Mechanism == config.OAuthBearer:
		return "it refused the login: check the token in --sasl-password-file, and --sasl-extensions"
	case refused:
		return "it refused the login: check --sasl-user and --sasl-password-file"
	case unsupported:
		return fmt.Sprintf("it does not take --sasl-mechanism %v", settings.SASL.Mechanism)
	case untrusted(err):
		return "its certificate is not trusted: check --tls-ca, and the host's name in --brokers"
	}
	return "check --brokers, that it is running, and whether it needs --tls or --sasl-mechanism"
}
