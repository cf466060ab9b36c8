package connector

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/wire/names"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// The errors here follow "the option … cannot be …: ".

func wordOf(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

func oneOf(choices ...string) func(string) error {
	return func(value string) error {
		if slices.ContainsFunc(choices, func(choice string) bool { return wordOf(choice) == wordOf(value) }) {
			return nil
		}
		return fmt.Errorf("it may be '%s'%s", strings.Join(choices, "', '"), syntax.Suggest(value, choices))
	}
}

func parses[T any](parse func(string) (T, error)) func(string) error {
	return func(value string) error {
		_, err := parse(value)
		return err
	}
}

func asItIs(value string) (string, error) { return value, nil }

func parseCount(value string) (int64, error) {
	n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
	if err != nil || n < 0 {
		return 0, errors.New("give a whole number that is not negative")
	}
	return n, nil
}

var units = map[time.Duration][]string{
	time.Nanosecond:  {"ns", "nano", "nanos", "nanosecond", "nanoseconds"},
	time.Microsecond: {"µs", "micro", "micros", "microsecond", "microseconds"},
	time.Millisecond: {"", "ms", "milli", "millis", "millisecond", "milliseconds"},
	time.Second:      {"s", "sec", "secs", "second", "seconds"},
	time.Minute:      {"m", "min", "minute", "minutes"},
	time.Hour:        {"h", "hour", "hours"},
	24 * time.Hour:   {"d", "day", "days"},
}

// ParseDuration takes Flink's: a whole number and its unit, or ISO 8601's hours, minutes and seconds.
func ParseDuration(value string) (time.Duration, error) {
	value = wordOf(value)
	if clock, isISO := strings.CutPrefix(value, "pt"); isISO {
		if d, err := time.ParseDuration(clock); err == nil && d >= 0 {
			return d, nil
		}
	}
	label := strings.TrimLeft(value, "0123456789")
	n, err := parseCount(strings.TrimSuffix(value, label))
	for unit, labels := range units {
		if err == nil && slices.Contains(labels, strings.TrimSpace(label)) && n <= math.MaxInt64/int64(unit) {
			return time.Duration(n) * unit, nil
		}
	}
	return 0, errors.New("give a time such as '500 ms', '10 s' or '1 min'")
}

// parseFlushInterval returns a commit interval that is no longer.
func parseFlushInterval(value string) (time.Duration, error) {
	usual := config.Default("").CommitInterval
	interval, err := ParseDuration(value)
	if interval == 0 {
		return usual, err
	}
	return min(interval, usual), nil
}

func checkDiscovery(value string) error {
	interval, err := ParseDuration(value)
	if err == nil && interval == 0 {
		return errors.New("new partitions are always read, within seconds, so remove it")
	}
	return err
}

func checkTopic(value string) error {
	if strings.Contains(value, ";") {
		return errors.New("a table has one topic, so make a table for each, and a view of them with UNION ALL")
	}
	if names.Check("", strings.TrimSpace(value)) != nil {
		return errors.New("a topic has 1 to 249 ASCII letters, digits, '.', '_' and '-'")
	}
	return nil
}

// checkBrokers leaves the addresses to the settings, as --brokers may replace them.
func checkBrokers(value string) error {
	if len(brokersIn(value)) == 0 {
		return errors.New("give HOST:PORT, or remove it and run with --brokers")
	}
	return nil
}

// brokersIn drops what Java's client allows before an address, as in PLAINTEXT://kafka:9092.
func brokersIn(list string) (brokers []string) {
	for address := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == ' ' }) {
		if _, rest, found := strings.Cut(address, "://"); found {
			address = rest
		}
		brokers = append(brokers, address)
	}
	return brokers
}

func parseProtocol(value string) (usesTLS bool, _ error) {
	return strings.HasSuffix(wordOf(value), "ssl"), oneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")(value)
}

func parseMechanism(value string) (m config.Mechanism, _ error) {
	if err := oneOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")(value); err != nil {
		return m, err
	}
	err := m.UnmarshalText([]byte(value))
	return m, err
}
