package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/wire"
)

// Backoff returns how long to wait after that many failures in a row.
func Backoff(failures int) time.Duration {
	return min(10*time.Millisecond<<min(failures, 10), time.Second)
}

// A Permanent error is one that trying again cannot mend.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }
func (p Permanent) Unwrap() error { return p.Err }

var refusals = []error{
	kerr.TopicAuthorizationFailed, kerr.GroupAuthorizationFailed, kerr.ClusterAuthorizationFailed,
	kerr.TransactionalIDAuthorizationFailed, kerr.SaslAuthenticationFailed, kerr.UnsupportedSaslMechanism,
	kerr.IllegalSaslState, kerr.UnsupportedVersion, kerr.InvalidSessionTimeout, kerr.InvalidTransactionTimeout,
	kerr.InconsistentGroupProtocol, kerr.InvalidGroupID, kerr.GroupMaxSizeReached, kerr.InvalidTopicException,
	kerr.InvalidReplicationFactor, kerr.InvalidPartitions, kerr.InvalidConfig, kerr.PolicyViolation,
	kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.OffsetMetadataTooLarge, kerr.FencedInstanceID,
	wire.ErrNewer, wire.ErrMalformed,
}

// Refused reports whether an error needs a person: a missing permission or a
// wrong setting, rather than a broker that is away.
func Refused(err error) bool {
	for _, refusal := range refusals {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return errors.As(err, new(Permanent)) || errors.As(err, new(Rejected))
}

// Retry calls try until it succeeds, is refused, or the context ends. Meanwhile it is
// one of the host's troubles.
func Retry[T any](ctx context.Context, h host.Host, what string, try func() (T, error)) (T, error) {
	attempt, began := host.Attempt{Action: what}, h.Now()
	for failures := 1; ; failures++ {
		result, err := try()
		if err == nil || Refused(err) {
			return result, err
		}
		if failures == 1 {
			defer h.Troubles().Note(attempt, nil, began)
		}
		if ctx.Err() == nil {
			h.Troubles().Note(attempt, err, began)
			h.Troubles().Lasting(h.Now()) // for its warning, as no engine may be running
		}
		if err := h.Sleep(ctx, Backoff(failures)); err != nil {
			return result, err
		}
	}
}

// Persist is Retry for a call with no result.
func Persist(ctx context.Context, h host.Host, what string, try func() error) error {
	_, err := Retry(ctx, h, what, func() (struct{}, error) { return struct{}{}, try() })
	return err
}
