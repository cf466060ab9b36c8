// Package kafka makes the clients that every part of Weir uses.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
)

// How long a broker has to answer when an instance or a command starts.
const startTimeout = 10 * time.Second

// NewClient returns a client that has not yet tried to connect.
func NewClient(settings *config.Settings, extra ...kgo.Opt) (*kgo.Client, error) {
	if len(settings.Brokers) == 0 {
		return nil, errors.New("no brokers are set: give --brokers HOST:PORT")
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("weir-" + settings.AppID),
		kgo.DisableClientMetrics(),
		kgo.MaxVersions(Versions()),
		// The defaults would add seconds to every leader move and new topic.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(Backoff),
	}
	security, err := securityOptions(settings)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(options, security, settings.KafkaOptions, extra)...)
	if err != nil {
		return nil, fmt.Errorf("the Kafka settings are wrong: %w", err)
	}
	return client, nil
}

// Connect returns a client once a broker has answered it.
func Connect(ctx context.Context, settings *config.Settings, extra ...kgo.Opt) (*kgo.Client, error) {
	client, err := NewClient(settings, extra...)
	if err != nil {
		return nil, err
	}
	patience, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	var cause error
	for tries := 1; patience.Err() == nil; tries++ {
		if err = client.Ping(patience); err == nil {
			return client, nil
		}
		if cause == nil || patience.Err() == nil {
			cause = err
		}
		if Refused(err) || untrusted(err) {
			break
		}
		_ = Sleep(patience, Backoff(tries))
	}
	client.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("cannot reach Kafka at %s: %s: %w", strings.Join(settings.Brokers, ","), explainConnect(cause, settings), cause)
}
