package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/weirstream/weir/config"
)

// An assignment is a setting's text, and where it was given.
type assignment struct{ text, origin string }

// A layer is what one source says, by setting.
type layer map[string]assignment

// settingFlags gathers the text of the settings' flags. It is parsed later, once
// the app and the other sources are known.
type settingFlags struct {
	given      layer
	configFile string
	// named has the settings that any source has given, once they are applied.
	named []string
}

func addSettingFlags(flags *pflag.FlagSet, shown scope) *settingFlags {
	sf := &settingFlags{given: layer{}}
	flags.StringVar(&sf.configFile, "config", "", "YAML `FILE` of settings; flags and WEIR_* variables override it")
	defaults := options{Settings: config.Default("")}
	for _, s := range defaults.settings() {
		if flags.Lookup(s.name) != nil { // the command has its own meaning for it
			continue
		}
		flag := flags.VarPF(gatherer{s, sf.given}, s.name, "", s.help)
		flag.Hidden = s.scope > shown
		if s.value.isSwitch {
			flag.NoOptDefVal, flag.DefValue = "true", "false"
		}
	}
	return sf
}

// A gatherer is the pflag.Value of a setting.
type gatherer struct {
	setting
	into layer
}

func (g gatherer) Set(text string) error {
	if earlier, repeated := g.into[g.name]; repeated && g.value.isList {
		text = earlier.text + "," + text
	}
	g.into[g.name] = assignment{text, "--" + g.name}
	return nil
}

func (g gatherer) String() string { return g.value.initial }

func (g gatherer) Type() string {
	if g.value.isSwitch {
		return "bool"
	}
	return "value"
}

// apply sets options from the config file, then the environment, then the
// flags, so that the last wins.
func (sf *settingFlags) apply(settings []setting, getenv func(string) string) error {
	file, err := readConfigFile(cmp.Or(sf.configFile, getenv("WEIR_CONFIG")), settings)
	if err != nil {
		return err
	}
	var problems []error
	for _, source := range []layer{file, readEnvironment(getenv, settings), sf.given} {
		for _, s := range settings {
			if a, ok := source[s.name]; ok {
				sf.named = append(sf.named, s.name)
				if err := s.value.set(a.text); err != nil {
					problems = append(problems, fmt.Errorf("%s: %w", a.origin, err))
				}
			}
		}
	}
	return errors.Join(problems...)
}

func readEnvironment(getenv func(string) string, settings []setting) layer {
	found := layer{}
	for _, s := range settings {
		variable := "WEIR_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
		if text := getenv(variable); text != "" {
			found[s.name] = assignment{text, variable}
		}
	}
	return found
}

func readConfigFile(path string, settings []setting) (layer, error) {
	found := layer{}
	if path == "" {
		return found, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the config file: %w", err)
	}
	entries, err := decodeMapping(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w%s", path, err, likelyCause(content))
	}
	for entry := range slices.Chunk(entries, 2) {
		key, node := entry[0], entry[1]
		if strings.Contains(key.Value, "\u00a0") {
			return nil, fmt.Errorf("%s:%d has a no-break space: use a plain one", path, key.Line)
		}
		name := strings.ToLower(strings.ReplaceAll(key.Value, "_", "-"))
		origin := fmt.Sprintf("%s:%d: %s", path, key.Line, key.Value)
		i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("%s is not a setting; keys are named as the flags are", origin)
		}
		if _, repeated := found[name]; repeated {
			return nil, fmt.Errorf("%s is given twice", origin)
		}
		if node.Tag == "!!null" {
			continue
		}
		text, ok := flatten(node, settings[i].value.isList)
		if !ok {
			return nil, fmt.Errorf("%s is nested too deeply: give the value as the flag takes it", origin)
		}
		found[name] = assignment{text, origin}
	}
	return found, nil
}

// likelyCause names what pasting leaves in a file, which the YAML parser reports
// only by its effects.
func likelyCause(content []byte) string {
	for i, line := range strings.Split(string(content), "\n") {
		switch text := strings.TrimLeft(line, " "); {
		case strings.HasPrefix(text, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab: use spaces", i+1)
		case strings.HasPrefix(text, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence: remove it", i+1)
		case strings.Contains(text, "\u00a0"):
			return fmt.Sprintf("; line %d has a no-break space: use a plain one", i+1)
		}
	}
	return ""
}

// decodeMapping returns the keys and values of a YAML file, in turn.
func decodeMapping(content []byte) ([]*yaml.Node, error) {
	var entries []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return entries, nil
		case err != nil:
			return nil, err
		case document.Content[0].Kind != yaml.MappingNode && document.Content[0].Tag != "!!null":
			return nil, errors.New(`the file must hold lines such as "threads: 4"`)
		}
		entries = append(entries, document.Content[0].Content...)
	}
}

// flatten writes a YAML value as a flag's: a list as "a,b", a mapping as
// "a=1,b=2".
func flatten(node *yaml.Node, isList bool) (text string, ok bool) {
	node = cmp.Or(node.Alias, node)
	if node.Kind == yaml.ScalarNode || !isList {
		return node.Value, node.Kind == yaml.ScalarNode
	}
	var out strings.Builder
	for i, child := range node.Content {
		if text, ok = flatten(child, false); !ok {
			return "", false
		}
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			out.WriteByte('=')
		} else if i > 0 {
			out.WriteByte(',')
		}
		out.WriteString(text)
	}
	return out.String(), true
}
