package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weirstream/weir/sql/internal/connector"
	"github.com/weirstream/weir/sql/internal/logical"
	"github.com/weirstream/weir/sql/internal/scalar"
	"github.com/weirstream/weir/sql/internal/syntax"
)

const (
	ttlSetting  = "table.exec.state.ttl"
	zoneSetting = "table.local-time-zone"
	modeSetting = "execution.runtime-mode"
)

// replaced has what takes the place of Flink's other settings, by how their keys begin.
var replaced = [][2]string{
	{"table.exec.source.idle-timeout", "use --idle-timeout"},
	{"pipeline.name", "use --app-id"},
	{"parallelism.", "start more instances, up to the inputs' partitions"},
	{"execution.checkpointing.", "Weir commits by itself, so remove it"},
	{"state.", "state is in Pebble and in changelog topics, so remove it"},
	{"table.exec.mini-batch.", "Weir always combines within a commit, so remove it"},
	{"table.optimizer.", "remove it"},
}

// applySettings comes before all else, as a setting holds for the whole script.
func applySettings(script *logical.Script, statements []syntax.Statement) error {
	given, queried := map[string]bool{}, false
	for _, statement := range statements {
		switch s := statement.(type) {
		case *syntax.Insert, *syntax.Query:
			queried = true
		case *syntax.Set:
			if queried || given[s.Key] {
				return syntax.Errorf(s, "a setting holds for the whole file: set '%s' once, before the first query", s.Key)
			}
			given[s.Key] = true
			if err := applySetting(script, s); err != nil {
				return at(s.ValuePos, err)
			}
		}
	}
	return nil
}

func applySetting(script *logical.Script, s *syntax.Set) (err error) {
	switch s.Key {
	case ttlSetting:
		script.TTL, err = connector.ParseDuration(s.Value)
	case zoneSetting:
		script.Zone, err = scalar.ParseZone(s.Value)
	case modeSetting:
		if !strings.EqualFold(s.Value, "streaming") {
			err = errors.New("the only mode is 'streaming': to stop at the end of the input, run with --drain")
		}
	default:
		advice := syntax.Suggest(s.Key, []string{ttlSetting, zoneSetting})
		for _, r := range replaced {
			if strings.HasPrefix(s.Key, r[0]) {
				advice = ": " + r[1]
			}
		}
		if advice == "" {
			advice = fmt.Sprintf(": there are '%s' and '%s'", ttlSetting, zoneSetting)
		}
		err = syntax.Errorf(s, "the setting '%s' is not supported%s", s.Key, advice)
	}
	return err
}
