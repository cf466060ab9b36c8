package connector

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/sql/internal/syntax"
)

// Configure fills in what tables say of the settings, wherever those are still at their defaults
// and are not among the flags that were given. It takes what [Used] returns, as only that tells
// sources from sinks, and which tables share a topic. The settings must have their app ID. Errors
// are *syntax.Error.
func Configure(tables []*Table, s *config.Settings, given ...string) error {
	steps := []func([]*Table, *config.Settings) error{fillBrokers, fillTopics}
	if !slices.Contains(given, "start") {
		steps = append(steps, fillStart)
	}
	if !slices.Contains(given, "drain") {
		steps = append(steps, fillEnd)
	}
	for _, step := range append(steps, checkGroups) {
		if err := step(tables, s); err != nil {
			return err
		}
	}
	return fillRest(tables, s, given)
}

func fillBrokers(tables []*Table, s *config.Settings) error {
	if len(s.Brokers) > 0 {
		return nil
	}
	var all []string
	for _, o := range optionsOf(tables, brokersOption) {
		own := brokersIn(o.Value)
		if len(all) > 0 && !overlap(all, own) {
			return syntax.Errorf(o.ValuePos, "another table has the brokers %s, and an app runs on one cluster: give the tables the same, or run with --brokers", strings.Join(all, ","))
		}
		all = append(all, slices.DeleteFunc(own, func(address string) bool { return slices.Contains(all, address) })...)
	}
	s.Brokers = all
	return nil
}

// fillTopics lets the settings name a table as the file does, or as the topology does.
func fillTopics(tables []*Table, s *config.Settings) error {
	hasOutput := slices.ContainsFunc(tables, (*Table).isOutput)
	topics, chosen, choosers := map[string]string{}, map[string]string{}, map[string]*Table{}
	maps.Copy(topics, s.Topics)
	for _, t := range tables {
		if t.kafkaName == "" {
			continue
		}
		topic := t.kafkaName
		for _, name := range []string{t.ownName, t.Name.Name} {
			if given, found := s.Topics[name]; found && (name != outputName || !hasOutput) {
				topic = given
				delete(topics, name)
			}
		}
		name := t.topicName()
		if other := choosers[name]; other != nil && chosen[name] != topic {
			return syntax.Errorf(t.Name, "the tables %q and %q have one 'topic', which --topics cannot part: give both the same, or edit the file", other.Name.Name, t.Name.Name)
		}
		chosen[name], choosers[name] = topic, t
	}
	maps.Copy(topics, chosen)
	s.Topics = topics
	return nil
}

// start returns where a new app is to begin, and the option that says so.
func (t *Table) start() (config.Start, syntax.Option) {
	mode, _ := t.option(startupMode)
	switch wordOf(mode.Value) {
	case "earliest-offset":
		return config.Start{}, mode
	case "latest-offset":
		return config.Start{Latest: true}, mode
	case "timestamp":
		millis, _ := parseCount(t.word(startupMillis))
		return config.Start{Time: time.UnixMilli(millis).UTC()}, mode
	}
	reset, _ := t.option(offsetReset)
	return config.Start{Latest: wordOf(reset.Value) == "latest" && t.takes != Upserts}, reset
}

func sourcesIn(tables []*Table) []*Table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *Table) bool { return t.isSink || t.kafkaName == "" })
}

// fillStart leaves out the tables that change, which the engine reads from their earliest in any case.
func fillStart(tables []*Table, s *config.Settings) error {
	if s.Start != (config.Start{}) {
		return nil
	}
	sources := slices.DeleteFunc(sourcesIn(tables), (*Table).Changes)
	for i, t := range sources {
		start, _ := t.start()
		if i > 0 && start != s.Start {
			return syntax.Errorf(t.Name, "the table %q starts at %v and %q at %v, but an app has one start: give both the same '%s'",
				t.Name.Name, start, sources[0].Name.Name, s.Start, startupMode)
		}
		s.Start = start
	}
	return nil
}

func fillEnd(tables []*Table, s *config.Settings) error {
	isBounded := func(t *Table) bool { return t.word(boundedMode) == "latest-offset" }
	sources := sourcesIn(tables)
	bounded := slices.IndexFunc(sources, isBounded)
	if bounded < 0 || s.Until != config.UntilCancelled {
		return nil
	}
	for _, t := range sources {
		if !isBounded(t) {
			return syntax.Errorf(t.Name, "the table %q ends and %q does not, but an app stops as a whole: give both the same '%s', or run with --drain",
				sources[bounded].Name.Name, t.Name.Name, boundedMode)
		}
	}
	s.Until = config.UntilDrained
	return nil
}

// checkGroups refuses a table that asks for the offsets of a group which is not the app's.
func checkGroups(tables []*Table, s *config.Settings) error {
	for _, t := range sourcesIn(tables) {
		if o, found := t.option(groupID); found && t.word(startupMode) == "group-offsets" && o.Value != s.AppID {
			return syntax.Errorf(o.ValuePos, "'group-offsets' asks for those of the group %q, but the app's group is its ID, %q: run with --app-id %[1]s, or choose another '%[3]s'",
				o.Value, s.AppID, startupMode)
		}
	}
	return nil
}

func fillRest(tables []*Table, s *config.Settings, given []string) error {
	for _, key := range slices.Sorted(maps.Keys(rules)) {
		if r := rules[key]; r.fill != nil && !slices.Contains(given, r.flag) {
			if err := r.fill(s, optionsOf(tables, key)); err != nil {
				return err
			}
		}
	}
	for _, o := range optionsOf(tables, protocol) {
		if strings.HasPrefix(wordOf(o.Value), "sasl") && s.SASL.Mechanism == config.NoSASL && !slices.Contains(given, "sasl-mechanism") {
			return syntax.Errorf(o.ValuePos, "%s needs a mechanism: add '%ssasl.mechanism', or run with --sasl-mechanism", o.Value, property)
		}
	}
	return nil
}

func optionsOf(tables []*Table, key string) (options []syntax.Option) {
	for _, t := range tables {
		if o, found := t.option(key); found {
			options = append(options, o)
		}
	}
	return options
}
