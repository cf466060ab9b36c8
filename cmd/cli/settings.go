package cli

import (
	"encoding"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
)

// options are all that flags, the environment and a config file can set.
type options struct {
	config.Settings
	params          feed.Params
	untilEnd, drain bool
	logLevel        slog.Level
	logJSON         bool
}

// A setting is at once a flag, an environment variable and a YAML key.
type setting struct {
	name  string
	scope scope
	value value
	help  string // a word in backquotes names the value, as in package flag
}

// A scope is the commands whose help shows a setting. Every command accepts
// every setting, so that a script can pass the same ones to all.
type scope int

const (
	everyCommand scope = iota
	writers            // commands that create topics and write to them
	runOnly
)

// settings binds each setting to its field. Each is also a row of docs/settings.md,
// and [call.isolate] clears those that name a service.
func (o *options) settings() []setting {
	return []setting{
		{"brokers", everyCommand, brokerList(&o.Brokers), "Kafka brokers, as `HOST:PORT,...`"},
		{"app-id", everyCommand, scalar(&o.AppID), "consumer group and topic prefix `NAME` (default the app's name)"},
		{"topics", everyCommand, pairs(o.setTopic), "existing topics in place of the default ones, as `input=orders,...`"},
		{"set", everyCommand, pairs(o.params.Set), "a parameter of the app, as `KEY=VALUE`; repeats"},
		{"erase-within", everyCommand, scalar(&o.EraseWithin), "`TIME` in which an erased key's old values leave the changelogs, the disks and the checkpoints"},
		{"savepoints", everyCommand, unlessOff(&o.Savepoints.URL), "`PLACE` to which a running app saves its state, and from which a replay starts: a folder or s3://BUCKET/PREFIX"},
		{"rack", everyCommand, scalar(&o.Rack), "`NAME` of this machine's rack or zone, to fetch from a replica there"},
		{"log-level", everyCommand, choice(&o.logLevel), "least `LEVEL` to log: debug, info, warn or error"},
		{"log-json", everyCommand, scalar(&o.logJSON), "log JSON Lines instead of text"},

		{"tls", everyCommand, scalar(&o.TLS.Enabled), "reach Kafka over TLS"},
		{"tls-ca", everyCommand, scalar(&o.TLS.CAFile), "`FILE` of the certificates to trust, in place of the system's"},
		{"tls-cert", everyCommand, scalar(&o.TLS.CertFile), "`FILE` of the client's certificate, for mutual TLS"},
		{"tls-key", everyCommand, scalar(&o.TLS.KeyFile), "`FILE` of its key"},
		{"sasl-mechanism", everyCommand, choice(&o.SASL.Mechanism), "`NAME` of the login: plain, scram-sha-256, scram-sha-512 or oauthbearer"},
		{"sasl-user", everyCommand, scalar(&o.SASL.User), "`NAME` of the user"},
		{"sasl-password-file", everyCommand, scalar(&o.SASL.PasswordFile), "`FILE` of the password, or of the OAuth token"},
		{"sasl-extensions", everyCommand, pairs(o.setExtension), "what to send with an OAuth token, as `KEY=VALUE`; repeats"},
		{"http-token-file", everyCommand, scalar(&o.HTTP.TokenFile), "`FILE` of the token for an instance's HTTP routes"},
		{"http-ca", everyCommand, scalar(&o.HTTP.CAFile), "`FILE` of the certificates to trust for instances' HTTPS"},

		{"partitions", writers, scalar(&o.Partitions), "`N` partitions for inputs and outputs that are created"},
		{"replication-factor", writers, scalar(&o.ReplicationFactor), "`N` replicas for topics that are created (default 3, or what the cluster allows)"},
		{"topic-config", writers, pairs(o.setTopicConfig), "a config for topics that are created, as `KEY=VALUE`; repeats"},
		{"partitioner", writers, pairs(o.setPartitioner), "how producers place an input's keys, as `TOPIC=NAME`: murmur2, crc32 or fnv (default learned)"},

		{"until-end", runOnly, scalar(&o.untilEnd), "exit once the input that was there at the start is processed and committed"},
		{"drain", runOnly, scalar(&o.drain), "--until-end, then close every open window"},
		{"start", runOnly, choice(&o.Start), "`WHERE` a new app begins: earliest, latest or an RFC 3339 time"},
		{"on-gap", runOnly, choice(&o.OnGap), "`POLICY` when retention has removed unread input: stop or skip"},
		{"on-error", runOnly, choice(&o.OnError), "`POLICY` for a record that cannot be processed: auto, dlq, stop or skip"},
		{"abandon", runOnly, nameList(&o.Abandon), "`NAME` of a store whose state or unfinished work this version leaves behind, or a comma-separated list"},
		{"guarantee", runOnly, choice(&o.Guarantee), "`KIND` of delivery: exactly-once, at-least-once or at-most-once"},
		{"stamp-input-time", runOnly, scalar(&o.StampInputTime), "stamp results with the Kafka timestamp of their input, to measure latency"},
		{"threads", runOnly, scalar(&o.Threads), "`N` tasks to run at once"},
		{"memory", runOnly, byteSize(&o.Memory), "`SIZE` of the budget for caches, buffers and state"},
		{"max-rate", runOnly, scalar(&o.MaxRate), "at most `N` input records a second for this instance"},
		{"commit-interval", runOnly, scalar(&o.CommitInterval), "longest `TIME` between commits while keeping up"},
		{"backlog-commit-interval", runOnly, scalar(&o.BacklogCommitInterval), "longest `TIME` between commits while behind"},
		{"checkpoint-interval", runOnly, scalar(&o.CheckpointInterval), "`TIME` between flushes of state to disk"},
		{"state-dir", runOnly, scalar(&o.StateDir), "`DIR` for local state (default weir in the user's cache folder)"},
		{"instance-id", runOnly, scalar(&o.InstanceID), "`NAME` of this member (default one that is made once and kept with the state)"},
		{"keep-place", runOnly, scalar(&o.KeepPlace), "on a graceful stop, stay in the group for a quick restart"},
		{"redis", runOnly, choice(&o.Redis), "`URL` of a Redis for checkpoints, from which an empty disk is restored quickly"},
		{"checkpoints", runOnly, unlessOff(&o.Checkpoints.URL), "`PLACE` for checkpoints instead: a folder or s3://BUCKET/PREFIX"},
		{"savepoint-interval", runOnly, scalar(&o.SavepointInterval), "`TIME` between the savepoints that go to --savepoints"},
		{"keep-savepoints", runOnly, scalar(&o.KeepSavepoints), "`N` of those are kept"},
		{"standbys", runOnly, scalar(&o.Standbys), "`N` other instances keep a copy of each task's state"},
		{"session-timeout", runOnly, scalar(&o.SessionTimeout), "`TIME` until a dead instance is noticed"},
		{"transaction-timeout", runOnly, scalar(&o.TransactionTimeout), "longest `TIME` that a commit may take (default 20s more than the session timeout)"},
		{"fetch-wait", runOnly, scalar(&o.FetchWait), "`TIME` that a broker may hold a fetch that has nothing to give"},
		{"idle-timeout", runOnly, idleTimeout(&o.IdleTimeout), "`TIME` that a silent partition holds event time back; 0 is for ever, and auto waits longer for a backfill"},
		{"idle-advance", runOnly, scalar(&o.IdleAdvance), "when all input is idle, event time follows the wall clock"},
		{"max-future", runOnly, scalar(&o.MaxFuture), "a record stamped more than this `TIME` ahead is a dead letter"},
		{"http", runOnly, unlessOff(&o.HTTP.Addr), "`HOST:PORT` for the dashboard, metrics and queries, or off"},
		{"advertise", runOnly, scalar(&o.HTTP.Advertise), "`URL` by which other instances reach this one"},
		{"http-cert", runOnly, scalar(&o.HTTP.CertFile), "`FILE` of a certificate, to serve HTTPS"},
		{"http-key", runOnly, scalar(&o.HTTP.KeyFile), "`FILE` of its key"},
		{"pprof", runOnly, scalar(&o.HTTP.Pprof), "serve Go's profiles under /debug/pprof/"},
	}
}

func (o *options) setTopic(name, topic string) error {
	if o.Topics == nil {
		o.Topics = map[string]string{}
	}
	o.Topics[name] = topic
	return nil
}

func (o *options) setExtension(key, value string) error {
	if o.SASLExtensions == nil {
		o.SASLExtensions = map[string]string{}
	}
	o.SASLExtensions[key] = value
	return nil
}

func (o *options) setTopicConfig(name, value string) error {
	if o.TopicConfigs == nil {
		o.TopicConfigs = map[string]string{}
	}
	o.TopicConfigs[name] = value
	return nil
}

func (o *options) setPartitioner(topic, name string) error {
	var partitioner config.Partitioner
	if err := partitioner.UnmarshalText([]byte(name)); err != nil {
		return err
	}
	if o.Partitioners == nil {
		o.Partitioners = map[string]config.Partitioner{}
	}
	o.Partitioners[topic] = partitioner
	return nil
}

// A value reads text into a field.
type value struct {
	set func(text string) error
	// initial is the default as help shows it, or empty.
	initial string
	// isSwitch lets a flag stand alone, for true.
	isSwitch bool
	// isList takes repeated flags and YAML lists as one comma-separated text.
	isList bool
}

func scalar[T bool | int | float64 | string | time.Duration](field *T) value {
	_, isSwitch := any(field).(*bool)
	param := feed.NewParam(field, "", "")
	return value{set: param.Set, initial: param.Default, isSwitch: isSwitch}
}

func choice(field interface {
	fmt.Stringer
	encoding.TextUnmarshaler
}) value {
	return value{initial: strings.ToLower(field.String()), set: func(text string) error { return field.UnmarshalText([]byte(text)) }}
}

func byteSize(field *int64) value {
	return value{initial: strings.ReplaceAll(humanize.IBytes(uint64(*field)), " ", ""), set: func(text string) error {
		size, err := humanize.ParseBytes(text)
		if err != nil || size > math.MaxInt64/2 || strings.Contains(text, ",") {
			return fmt.Errorf("%q is not a size such as 512MiB or 1.5GB", text)
		}
		*field = int64(size)
		return nil
	}}
}

func idleTimeout(field *time.Duration) value {
	duration := scalar(field)
	if *field == config.AutoIdle {
		duration.initial = "auto"
	}
	return value{initial: duration.initial, set: func(text string) error {
		if strings.EqualFold(strings.TrimSpace(text), "auto") {
			*field = config.AutoIdle
		} else if err := duration.set(text); err != nil {
			return fmt.Errorf("%w, or auto", err)
		}
		return nil
	}}
}

func unlessOff(field *string) value {
	return value{initial: *field, set: func(text string) error {
		if *field = strings.TrimSpace(text); strings.EqualFold(*field, "off") {
			*field = ""
		}
		return nil
	}}
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func nameList(field *[]string) value {
	return value{isList: true, set: func(text string) error {
		*field = splitList(text)
		return nil
	}}
}

func brokerList(field *[]string) value {
	return value{isList: true, set: func(text string) error {
		*field = splitList(text)
		for _, address := range *field {
			_, port, err := net.SplitHostPort(address)
			if _, portErr := strconv.ParseUint(port, 10, 16); errors.Join(err, portErr) != nil {
				return fmt.Errorf("%q is not HOST:PORT, as in localhost:9092", address)
			}
		}
		return nil
	}}
}

// pairs reads "a=1,b=2". A comma that no "=" follows is part of a value. Each
// source of settings overrides only the keys that it names.
func pairs(set func(key, value string) error) value {
	return value{isList: true, set: func(text string) error {
		var items []string
		for piece := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
			if len(items) > 0 && !strings.Contains(piece, "=") {
				items[len(items)-1] += "," + piece
			} else if piece != "" {
				items = append(items, piece)
			}
		}
		for _, item := range items {
			key, val, ok := strings.Cut(item, "=")
			if !ok {
				return fmt.Errorf("%q is not KEY=VALUE", item)
			}
			if err := set(strings.TrimSpace(key), strings.TrimSpace(val)); err != nil {
				return err
			}
		}
		return nil
	}}
}
