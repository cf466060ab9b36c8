// Package franz reaches a real cluster, through franz-go.
package franz

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/fetch"
)

// How long a broker has to answer when an instance or a command starts.
const startTimeout = 10 * time.Second

// A Client is a kafka.Cluster.
type Client struct {
	*kgo.Client
	host.System
	// Measure, if set, gives a further option for each producer that is measured.
	Measure func() kgo.Opt
	// Dir, if set, takes what its fetchers have no memory for.
	Dir string
	// MaxRecordBytes is that of its own fetchers, and not of its forks'.
	MaxRecordBytes int64

	settings *config.Settings
}

// NewClient returns a client that has not yet tried to connect.
func NewClient(settings *config.Settings, extra ...kgo.Opt) (*Client, error) {
	if len(settings.Brokers) == 0 {
		return nil, errors.New("no brokers are set: give --brokers HOST:PORT")
	}
	options := []kgo.Opt{
		kgo.SeedBrokers(settings.Brokers...),
		kgo.ClientID("weir-" + settings.AppID),
		kgo.DisableClientMetrics(),
		kgo.Rack(settings.Rack),
		kgo.MaxVersions(versions()),
		// The defaults would add seconds to every leader move and new topic.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(kafka.Backoff),
	}
	security, err := securityOptions(settings)
	if err != nil {
		return nil, err
	}
	client, err := kgo.NewClient(slices.Concat(options, security, settings.KafkaOptions, extra)...)
	if err != nil {
		return nil, fmt.Errorf("the Kafka settings are wrong: %w", err)
	}
	return &Client{Client: client, System: host.System{Logger: settings.Log(), Failing: host.NewTroubles(settings.Log())}, settings: settings}, nil
}

// Connect returns a client once a broker has answered it.
func Connect(ctx context.Context, settings *config.Settings, extra ...kgo.Opt) (*Client, error) {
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
		if kafka.Refused(err) || untrusted(err) {
			break
		}
		_ = client.Sleep(patience, kafka.Backoff(tries))
	}
	client.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("cannot reach Kafka at %s: %s: %w", strings.Join(settings.Brokers, ","), explainConnect(cause, settings), cause)
}

// Fetcher returns a fetcher on the client's own connections.
func (c *Client) Fetcher(ctx context.Context, budget int64) kafka.Fetcher {
	rack, _ := c.OptValue(kgo.Rack).(string)
	return fetch.New(ctx, c.Client, c.System, fetch.Options{
		Budget: budget, Dir: c.Dir, MaxRecordBytes: c.MaxRecordBytes, Wait: c.settings.FetchWait, Rack: rack,
	})
}

// Fork returns another client, which is closed when the context ends.
func (c *Client) Fork(ctx context.Context) (kafka.Cluster, error) {
	fork, err := NewClient(c.settings)
	if err != nil {
		return nil, err
	}
	fork.System, fork.Dir = c.System, c.Dir
	context.AfterFunc(ctx, fork.Close)
	return fork, nil
}
