// Package config holds the settings of a Weir instance. Each that text can
// give is also a flag, an environment variable and a YAML key of the command line.
package config

import (
	"log/slog"
	"math"
	"runtime"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Settings configures one instance. Start from [Default]: a zero field means
// zero, not "the usual".
type Settings struct {
	// Brokers are the host:port addresses to bootstrap from.
	Brokers []string
	// TLS and SASL secure the connections to them.
	TLS  TLS
	SASL SASL
	// SASLExtensions are sent with an [OAuthBearer] token.
	SASLExtensions map[string]string
	// KafkaOptions go to every Kafka client. They override Weir's general options,
	// but not those that a client's own job depends on.
	KafkaOptions []kgo.Opt
	// Rack, if set, lets the brokers have records fetched from a replica in that rack or zone.
	Rack string
	// FetchWait is how long a broker may hold a fetch that has nothing to give.
	FetchWait time.Duration
	// TransactionTimeout is how long a commit may take. Zero is 20 seconds more than SessionTimeout.
	TransactionTimeout time.Duration
	// AppID is the consumer group and the prefix of the app's topics.
	AppID string
	// AppName, if set, keeps an app with another name from running under this AppID.
	AppName string
	// Abandon names the stores whose state or unfinished work this version means to leave behind.
	Abandon []string
	// InstanceID names this member. If empty, one is made and kept with the state.
	InstanceID string
	// Topics maps a topology's topic names to existing Kafka topics. An input
	// named here is never created.
	Topics map[string]string
	// Partitioners says how an input's producers place keys, by the topology's
	// or Kafka's name for the topic. The default is [Murmur2].
	Partitioners map[string]Partitioner
	// Partitions is the size of the inputs and outputs that Weir creates.
	Partitions int
	// ReplicationFactor is that of the topics that Weir creates. Zero is 3, or the broker's
	// default if that is higher, or as many as there are brokers for.
	ReplicationFactor int
	// TopicConfigs are set on the topics that Weir creates, in place of its own choices.
	// Those that could lose data are refused.
	TopicConfigs map[string]string
	// Start is where a new app begins to read.
	Start Start
	// OnGap says what to do when retention has removed unread input.
	OnGap GapPolicy
	// OnError says what to do with a record that cannot be processed.
	OnError ErrorPolicy
	// Guarantee says what a crash may do to the results.
	Guarantee Guarantee
	// StampInputTime gives each result, as its Kafka timestamp, that of the oldest input
	// that was committed with it in any stage. It is for measuring latency.
	StampInputTime bool
	// Until says when the instance stops by itself.
	Until Until

	// Threads is how many tasks run at once.
	Threads int
	// Memory is the budget, in bytes, for caches, buffers and Pebble together.
	Memory int64
	// MaxRate caps the input records a second. Zero is no cap.
	MaxRate float64
	// CommitInterval is the longest epoch while the instance keeps up.
	CommitInterval time.Duration
	// BacklogCommitInterval is the longest epoch while it is behind.
	BacklogCommitInterval time.Duration

	// StateDir holds a numbered slot for each instance of each app. If empty,
	// it is "weir" in the user's cache folder.
	StateDir string
	// CheckpointInterval is how often committed state is flushed to disk.
	CheckpointInterval time.Duration
	// Redis, if given, keeps checkpoints from which an empty disk is restored quickly.
	Redis Redis
	// Checkpoints does so in a folder or another storage. An app has one or the other.
	Checkpoints Place
	// Savepoints, if given, gets one every SavepointInterval, and keeps the last KeepSavepoints.
	Savepoints        Place
	SavepointInterval time.Duration
	KeepSavepoints    int
	// EraseWithin is how soon an erased key's old values leave the changelogs, the disks and
	// the checkpoints.
	EraseWithin time.Duration
	// Standbys is how many other instances keep a copy of each task's state.
	Standbys int
	// KeepPlace makes a graceful stop stay in the group, for a quick restart.
	KeepPlace bool
	// SessionTimeout is how soon the group notices a dead instance.
	SessionTimeout time.Duration

	// IdleTimeout is how long a silent partition holds event time back. Zero is
	// for ever, and the default is [AutoIdle]. A topic may have its own.
	IdleTimeout time.Duration
	// IdleAdvance makes event time follow the wall clock while input is idle.
	IdleAdvance bool
	// MaxFuture is how far ahead of the wall clock a record may be stamped, in
	// an app that uses event time. Zero is no limit.
	MaxFuture time.Duration

	// HTTP is the server for the dashboard, metrics and queries.
	HTTP HTTP
	// Hooks are told what the instance does.
	Hooks Hooks
	// Logger receives the log. If nil, it is [slog.Default].
	Logger *slog.Logger
}

// AutoIdle is the idle timeout that tells a quiet partition from a paused backfill. After
// 10 seconds a silent partition follows the others, if it is empty or its silence explains
// how far behind it is. Any other holds event time back for 5 minutes.
const AutoIdle time.Duration = math.MinInt64

// Default returns the default settings for an app.
func Default(appID string) Settings {
	return Settings{
		AppID:                 appID,
		FetchWait:             100 * time.Millisecond,
		Partitions:            4,
		Threads:               runtime.GOMAXPROCS(0),
		Memory:                256 << 20,
		CommitInterval:        100 * time.Millisecond,
		BacklogCommitInterval: time.Second,
		CheckpointInterval:    5 * time.Second,
		SavepointInterval:     15 * time.Minute,
		KeepSavepoints:        8,
		EraseWithin:           24 * time.Hour,
		SessionTimeout:        10 * time.Second,
		IdleTimeout:           AutoIdle,
		MaxFuture:             24 * time.Hour,
		HTTP:                  HTTP{Addr: "127.0.0.1:0"},
	}
}

// Topic returns Kafka's name for a topic of the topology, "dlq" and "late"
// included.
func (s *Settings) Topic(name string) string {
	if topic, ok := s.Topics[name]; ok {
		return topic
	}
	return s.AppID + "-" + name
}

// Log returns the logger in force.
func (s *Settings) Log() *slog.Logger {
	if s.Logger == nil {
		return slog.Default()
	}
	return s.Logger
}
