package franz

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"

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
	if files := settings.TLS; files != (config.TLS{}) {
		dialing, err := secrets.TLS(files.CAFile, files.CertFile, files.KeyFile)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.DialTLSConfig(dialing))
	}
	if login := settings.SASL; login.Mechanism != config.NoSASL {
		if _, err := secrets.Read(login.PasswordFile); err != nil {
			return nil, fmt.Errorf("--sasl-password-file: %w", err)
		}
		options = append(options, kgo.SASL(mechanism(login)))
	}
	return options, nil
}

func mechanism(login config.SASL) sasl.Mechanism {
	scramAuth := withSecret(login, func(password string) scram.Auth { return scram.Auth{User: login.User, Pass: password} })
	switch login.Mechanism {
	case config.ScramSHA256:
		return scram.Sha256(scramAuth)
	case config.ScramSHA512:
		return scram.Sha512(scramAuth)
	case config.OAuthBearer:
		return oauth.Oauth(withSecret(login, func(token string) oauth.Auth { return oauth.Auth{Token: token} }))
	}
	return plain.Plain(withSecret(login, func(password string) plain.Auth { return plain.Auth{User: login.User, Pass: password} }))
}

func withSecret[A any](login config.SASL, auth func(secret string) A) func(context.Context) (A, error) {
	return func(context.Context) (A, error) {
		secret, err := secrets.Read(login.PasswordFile)
		return auth(secret), err
	}
}

func untrusted(err error) bool { return errors.As(err, new(*tls.CertificateVerificationError)) }

// explainConnect names the settings that a failure to connect points to.
func explainConnect(err error, settings *config.Settings) string {
	switch {
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		return "it refused the login: check --sasl-user and --sasl-password-file"
	case errors.Is(err, kerr.UnsupportedSaslMechanism), errors.Is(err, kerr.IllegalSaslState):
		return fmt.Sprintf("it does not take --sasl-mechanism %v", settings.SASL.Mechanism)
	case untrusted(err):
		return "its certificate is not trusted: check --tls-ca, and the host's name in --brokers"
	}
	return "check --brokers, that it is running, and whether it needs --tls or --sasl-mechanism"
}
