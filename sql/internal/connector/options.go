package connector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirstream/weir/sql/internal/format/formats"
	"github.com/weirstream/weir/sql/internal/syntax"
)

func (t *Table) option(key string) (syntax.Option, bool) {
	i := slices.IndexFunc(t.Options, func(o syntax.Option) bool { return o.Key == key })
	if i < 0 {
		return syntax.Option{}, false
	}
	return t.Options[i], true
}

func (t *Table) has(key string) bool {
	_, found := t.option(key)
	return found
}

// word returns an option's value in lower case, or nothing.
func (t *Table) word(key string) string {
	o, _ := t.option(key)
	return wordOf(o.Value)
}

// checkOptions sees to all but the formats' own.
func (t *Table) checkOptions() error {
	t.connector = t.word(connectorOption)
	seen := map[string]bool{}
	for _, o := range t.Options {
		if seen[o.Key] {
			return syntax.Errorf(o, "the option '%s' is given twice: keep one", o.Key)
		}
		seen[o.Key] = true
	}
	// The options of a connector that Weir lacks are not what is wrong.
	if o, found := t.option(connectorOption); found {
		if err := t.checkOption(o); err != nil {
			return err
		}
	}
	for _, o := range t.Options {
		if err := t.checkOption(o); err != nil {
			return err
		}
	}
	switch {
	case t.connector == "":
		return t.lacks(connectorOption, "'kafka', 'upsert-kafka' or 'blackhole'")
	case t.connector == blackhole:
		return nil
	case !t.has(topicOption):
		return t.lacks(topicOption, "the name of its topic in Kafka")
	}
	topic, _ := t.option(topicOption)
	t.kafkaName = strings.TrimSpace(topic.Value)
	return t.checkPairs()
}

func (t *Table) lacks(key, what string) error {
	return syntax.Errorf(t.Name, "the table %q needs the option '%s': give %s", t.Name.Name, key, what)
}

func (t *Table) checkOption(o syntax.Option) error {
	r, known := rules[o.Key]
	switch {
	case t.connector == blackhole && o.Key != connectorOption:
		return syntax.Errorf(o, "a blackhole has no option '%s': remove it", o.Key)
	case !known && formatOf(o.Key) != "":
		return nil
	case !known:
		return unknownOption(o)
	case r.refusal != "":
		return syntax.Errorf(o, "the option '%s' is not supported: %s", o.Key, r.refusal)
	case r.only != "" && t.connector != "" && r.only != t.connector:
		return syntax.Errorf(o, "the option '%s' is for the connector %s, and not for %s: remove it", o.Key, r.only, t.connector)
	case r.check == nil:
		return nil
	}
	if err := r.check(o.Value); err != nil {
		return syntax.Errorf(o.ValuePos, "the option '%s' cannot be %.100q: %v", o.Key, o.Value, err)
	}
	return nil
}

func unknownOption(o syntax.Option) error {
	// Their common start would make any two properties look alike.
	name, isProperty := strings.CutPrefix(o.Key, property)
	var known []string
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		switch rest, found := strings.CutPrefix(key, property); {
		case found && rest == o.Key:
			return syntax.Errorf(o, "there is no option '%s': did you mean %q?", o.Key, key)
		case !isProperty:
			known = append(known, key)
		case found:
			known = append(known, rest)
		}
	}
	suggestion := syntax.Suggest(name, known)
	switch {
	case suggestion != "":
		return syntax.Errorf(o, "there is no option '%s'%s", o.Key, suggestion)
	case isProperty && (strings.HasPrefix(name, "ssl.") || strings.HasPrefix(name, "sasl.")):
		return syntax.Errorf(o, "the option '%s' is not supported: remove it, and run with the flags that begin with --tls and --sasl", o.Key)
	case isProperty:
		return syntax.Errorf(o, "the option '%s' is not supported, as Weir tunes its own clients: remove it", o.Key)
	}
	return syntax.Errorf(o, "there is no option '%s': remove it", o.Key)
}

// formatOf returns the format that an option would belong to, or nothing.
func formatOf(key string) string {
	for _, side := range []string{"key.", "value."} {
		key = strings.TrimPrefix(key, side)
	}
	if name, _, found := strings.Cut(key, "."); found && slices.Contains(formats.Names(), name) {
		return name
	}
	return ""
}

// checkPairs refuses an option that means nothing without another.
func (t *Table) checkPairs() error {
	flushes := func(key string) bool { return strings.ContainsAny(t.word(key), "123456789") }
	for _, pair := range []struct {
		key   string
		holds bool
		needs string
	}{
		{startupMode, t.word(startupMode) != "timestamp" || t.has(startupMillis), quoted(startupMillis)},
		{startupMillis, t.word(startupMode) == "timestamp", quoted(startupMode) + " = 'timestamp'"},
		{flushRows, !flushes(flushRows) || flushes(flushInterval), quoted(flushInterval)},
		{flushInterval, !flushes(flushInterval) || flushes(flushRows), quoted(flushRows)},
		{trustStore, t.has(trustStoreType), fmt.Sprintf("a PEM file, and '%s' = 'PEM'", trustStoreType)},
		{keyFields, t.has(keyFormat), quoted(keyFormat)},
		{keyFormat, t.has(keyFields) || t.connector == upsertKafka, quoted(keyFields)},
		{keyPrefix, t.has(keyFormat) && t.valueLacksKey(), fmt.Sprintf("'%s', and '%s' = 'EXCEPT_KEY'", keyFormat, valueFields)},
	} {
		if o, found := t.option(pair.key); found && !pair.holds {
			return syntax.Errorf(o, "the option '%s' needs %s", o.Key, pair.needs)
		}
	}
	return nil
}

func quoted(key string) string { return "'" + key + "'" }

func (t *Table) valueLacksKey() bool { return t.word(valueFields) == "except_key" }
