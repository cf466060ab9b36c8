package connector

import (
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// The options that more than their rules read.
const (
	connectorOption = "connector"
	topicOption     = "topic"
	plainFormat     = "format"
	valueFormat     = "value.format"
	valueFields     = "value.fields-include"
	keyFormat       = "key.format"
	keyFields       = "key.fields"
	keyPrefix       = "key.fields-prefix"
	startupMode     = "scan.startup.mode"
	startupMillis   = "scan.startup.timestamp-millis"
	boundedMode     = "scan.bounded.mode"
	idleTimeout     = "scan.watermark.idle-timeout"
	sinkPartitioner = "sink.partitioner"
	flushRows       = "sink.buffer-flush.max-rows"
	flushInterval   = "sink.buffer-flush.interval"

	property       = "properties."
	brokersOption  = property + "bootstrap.servers"
	groupID        = property + "group.id"
	offsetReset    = property + "auto.offset.reset"
	protocol       = property + "security.protocol"
	trustStore     = property + "ssl.truststore.location"
	trustStoreType = property + "ssl.truststore.type"
)

// A rule says what becomes of an option. The zero rule takes any value.
type rule struct {
	// only is the connector that has the option, unless both of Kafka's do.
	only string
	// refusal has the reason and the fix, if no value can be honoured.
	refusal string
	check   func(value string) error
	// fill is for an option that stands for a flag. It is given that of each table.
	flag string
	fill func(s *config.Settings, options []syntax.Option) error
}

const (
	noParallelism = "each partition has a task of its own, so remove it, and run with --threads or more instances"
	noAlignment   = "Weir always reads the oldest record first, across all partitions, so remove it"
	noOffsets     = "remove it, and move the app to an offset with `replay --from`"
	noBounds      = "remove it; 'scan.bounded.mode' = 'latest-offset', or --drain, stops at the end that the input has at the start"
	noKeyStore    = "remove it, and run with --tls-cert and --tls-key, which take PEM files"
)

var (
	guarantees = oneOf("exactly-once", "at-least-once", "none")

	rules = map[string]rule{
		connectorOption: {check: oneOf(kafka, upsertKafka, blackhole)},
		topicOption:     {check: checkTopic},
		"topic-pattern": {refusal: "a table has one topic, so make a table for each, and a view of them with UNION ALL"},
		plainFormat:     {},
		valueFormat:     {},
		valueFields:     {check: oneOf("ALL", "EXCEPT_KEY")},
		keyFormat:       {},
		keyFields:       {only: kafka},
		keyPrefix:       {},

		startupMode:                               {check: oneOf("earliest-offset", "latest-offset", "group-offsets", "timestamp")},
		startupMillis:                             {check: parses(parseCount)},
		"scan.startup.specific-offsets":           {refusal: noOffsets},
		boundedMode:                               {check: oneOf("unbounded", "latest-offset")},
		"scan.bounded.timestamp-millis":           {refusal: noBounds},
		"scan.bounded.specific-offsets":           {refusal: noBounds},
		"scan.topic-partition-discovery.interval": {check: checkDiscovery},
		"scan.parallelism":                        {refusal: noParallelism},
		idleTimeout:                               {check: parses(ParseDuration)},
		// A watermark that follows each record is one of the ways in which a periodic one may turn out.
		"scan.watermark.emit.strategy":             {check: oneOf("on-event", "on-periodic")},
		"scan.watermark.alignment.group":           {refusal: noAlignment},
		"scan.watermark.alignment.max-drift":       {refusal: noAlignment},
		"scan.watermark.alignment.update-interval": {refusal: noAlignment},

		sinkPartitioner:    {only: kafka, check: oneOf("default", "fixed", "round-robin")},
		"sink.parallelism": {refusal: noParallelism},
		// Exactly-once satisfies each guarantee, and the app ID keeps its transactions apart from others'.
		"sink.delivery-guarantee":          {check: guarantees},
		"sink.semantic":                    {check: guarantees},
		"sink.transactional-id-prefix":     {},
		"sink.transaction-naming-strategy": {check: oneOf("INCREMENTING", "POOLING")},
		// These bound what a sink may hold back. Weir's holds nothing beyond a commit.
		flushRows:     {only: upsertKafka, check: parses(parseCount)},
		flushInterval: setting("commit-interval", parseFlushInterval, func(s *config.Settings) *time.Duration { return &s.CommitInterval }).onlyFor(upsertKafka),

		brokersOption:                       {check: checkBrokers},
		groupID:                             {},
		offsetReset:                         {check: oneOf("earliest", "latest")},
		property + "isolation.level":        {check: oneOf("read_committed")},
		property + "acks":                   {check: oneOf("all", "-1", "1", "0")},
		property + "enable.idempotence":     {check: oneOf("true", "false")},
		property + "enable.auto.commit":     {check: oneOf("true", "false")},
		property + "client.id":              {refusal: "Weir names its own clients, so remove it"},
		property + "client.rack":            setting("rack", asItIs, func(s *config.Settings) *string { return &s.Rack }),
		property + "fetch.max.wait.ms":      setting("fetch-wait", ParseDuration, func(s *config.Settings) *time.Duration { return &s.FetchWait }),
		property + "session.timeout.ms":     setting("session-timeout", ParseDuration, func(s *config.Settings) *time.Duration { return &s.SessionTimeout }),
		property + "transaction.timeout.ms": setting("transaction-timeout", ParseDuration, func(s *config.Settings) *time.Duration { return &s.TransactionTimeout }),

		protocol:                      setting("tls", parseProtocol, func(s *config.Settings) *bool { return &s.TLS.Enabled }),
		property + "sasl.mechanism":   setting("sasl-mechanism", parseMechanism, func(s *config.Settings) *config.Mechanism { return &s.SASL.Mechanism }),
		property + "sasl.jaas.config": {refusal: "Weir reads secrets from files, so remove it, and run with --sasl-user and --sasl-password-file"},
		trustStore:                    setting("tls-ca", asItIs, func(s *config.Settings) *string { return &s.TLS.CAFile }),
		trustStoreType:                {check: oneOf("PEM")},
		property + "ssl.endpoint.identification.algorithm": {check: oneOf("https")},
		property + "ssl.truststore.password":               {refusal: "remove it, and run with --tls-ca, which takes a PEM file"},
		property + "ssl.keystore.location":                 {refusal: noKeyStore},
		property + "ssl.keystore.type":                     {refusal: noKeyStore},
		property + "ssl.keystore.password":                 {refusal: noKeyStore},
		property + "ssl.key.password":                      {refusal: noKeyStore},
	}
)

// setting returns the rule of an option that stands for a flag. A setting that is not at its default wins.
func setting[T comparable](flag string, parse func(string) (T, error), field func(*config.Settings) *T) rule {
	return rule{check: parses(parse), flag: flag, fill: func(s *config.Settings, options []syntax.Option) error {
		defaults := config.Default("")
		if *field(s) != *field(&defaults) {
			return nil
		}
		for i, o := range options {
			value, _ := parse(o.Value) // it has been checked
			if i > 0 && value != *field(s) {
				return syntax.Errorf(o, "the tables disagree on '%s', and it holds for the whole app: give them all one value, or run with --%s", o.Key, flag)
			}
			*field(s) = value
		}
		return nil
	}}
}

func (r rule) onlyFor(connector string) rule {
	r.only = connector
	return r
}
