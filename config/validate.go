package config

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/wire/names"
)

const minMemory = 32 << 20

// Validate reports every setting that cannot work. It does not ask for
// brokers, which the test driver has no use for.
func (s *Settings) Validate() error {
	problems := []error{names.Check("app-id", s.AppID), s.Redis.Validate(), s.TLS.validate(), s.SASL.validate(s.SASLExtensions), s.HTTP.validate()}
	require := func(ok bool, problem string) {
		if !ok {
			problems = append(problems, errors.New(problem))
		}
	}
	if s.InstanceID != "" {
		problems = append(problems, names.Check("instance-id", s.InstanceID))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Topics)) {
		problems = append(problems, names.Check(fmt.Sprintf("the topic for %q", name), s.Topics[name]))
	}
	for topic, partitioner := range s.Partitioners {
		require(known(partitioner, partitioners), fmt.Sprintf("the partitioner for %q is unknown", topic))
	}
	require(known(s.Guarantee, guarantees), "guarantee is unknown")
	require(known(s.OnError, errorPolicies), "on-error is unknown")
	require(known(s.OnGap, gapPolicies), "on-gap is unknown")
	require(s.Partitions >= 1 && s.Partitions <= 10_000, "partitions must be from 1 to 10000")
	require(s.ReplicationFactor >= 0 && s.ReplicationFactor <= math.MaxInt16, "replication-factor must be from 1 to 32767, or 0 for Weir's choice")
	for _, name := range slices.Sorted(maps.Keys(s.TopicConfigs)) {
		problems = append(problems, checkTopicConfig(name, s.TopicConfigs[name], s.ReplicationFactor))
	}
	require(s.Threads >= 1, "threads must be at least 1")
	require(s.Memory >= minMemory, "memory must be at least 32MiB")
	require(s.MaxRate >= 0, "max-rate must not be negative")
	require(s.CommitInterval >= time.Millisecond, "commit-interval must be at least 1ms")
	require(s.BacklogCommitInterval >= time.Millisecond, "backlog-commit-interval must be at least 1ms")
	require(s.CheckpointInterval >= time.Millisecond, "checkpoint-interval must be at least 1ms")
	require(!s.Redis.Given() || !s.Checkpoints.Given(), "give redis or checkpoints, not both")
	require(s.SavepointInterval >= time.Second, "savepoint-interval must be at least 1s")
	require(s.KeepSavepoints >= 1, "keep-savepoints must be at least 1")
	require(s.Standbys >= 0, "standbys must not be negative")
	require(s.SessionTimeout >= time.Second, "session-timeout must be at least 1s")
	require(s.FetchWait >= 0 && s.FetchWait <= 10*time.Second, "fetch-wait must be from 0 to 10s")
	require(s.TransactionTimeout == 0 || s.TransactionTimeout >= time.Second && s.TransactionTimeout <= 24*time.Hour, "transaction-timeout must be from 1s to 24h")
	require(s.IdleTimeout >= 0 || s.IdleTimeout == AutoIdle, "idle-timeout must not be negative")
	require(s.EraseWithin >= time.Second, "erase-within must be at least 1s")
	require(s.MaxFuture >= 0, "max-future must not be negative")
	require(!s.IdleAdvance || s.IdleTimeout != 0, "idle-advance needs an idle-timeout above 0, or auto")
	return errors.Join(problems...)
}
