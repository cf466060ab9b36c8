package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/names"
)

// maxScriptBytes keeps a dump of a database, which also ends in .sql, out of memory.
const maxScriptBytes = 16 << 20

// languageFor returns nil unless the first argument is a file that the program can make an app of.
func (p *program) languageFor(args []string) *script.Language {
	if len(args) == 0 {
		return nil
	}
	for _, app := range p.apps {
		if language := script.LanguageOf(&app); language != nil && strings.EqualFold(filepath.Ext(args[0]), language.Ending) {
			return language
		}
	}
	return nil
}

// newScriptCall is newCall for an app that is a file. The file's own settings rank below all others.
func (p *program) newScriptCall(command appCommand, language *script.Language, args []string, sources *settingFlags) (*call, error) {
	path := args[0]
	if !command.takesScripts {
		return nil, usagef("%s does not work on a %s file, such as %s", command.Name(), language.Name, path)
	}
	c := &call{program: p, app: App{Name: path}, args: args[1:], given: sources.given, configFile: sources.configFile}
	c.Settings = config.Default(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	c.AppName = language.Name
	request := script.Request{Path: path, Settings: &c.Settings}
	err := sources.apply(c.settings(), p.getenv)
	if err == nil && command.request != nil {
		err = command.request(c, &request)
	}
	if err == nil {
		err = c.chooseScriptDefaults(&request, sources.named)
	}
	if err != nil {
		return nil, usageError{err}
	}
	if request.Text, err = readScript(path); err != nil {
		return nil, err
	}
	brokers := c.Brokers
	if c.script, err = language.Open(request); err != nil {
		return nil, err
	}
	if command.worksOffline {
		c.Brokers = brokers
	}
	c.app.Topology, c.graph = c.script.Topology, c.script.Graph
	if err := errors.Join(c.Validate(), c.graph.Bind(&c.Settings)); err != nil {
		return nil, usageError{err}
	}
	for _, t := range c.script.Named {
		t.UsersOwn = false
	}
	c.startLog()
	return c, nil
}

func (c *call) chooseScriptDefaults(request *script.Request, given []string) error {
	request.Given = given
	c.chooseEnd()
	if request.Local {
		c.Topics, c.Partitioners = nil, nil
		if !slices.Contains(given, "partitions") { // so that rows come in their file's order
			c.Partitions = 1
		}
	}
	switch err := names.Check("the app's ID", c.AppID); {
	case err == nil || slices.Contains(given, "app-id"):
		return nil
	case request.Local: // where nothing outlasts the run
		c.AppID = "local"
		return nil
	default:
		return fmt.Errorf("%w; it comes from the file's name, so rename that, or give --app-id", err)
	}
}

func readScript(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
	}
	defer file.Close()
	decoded, err := feed.Source{Name: path, Reader: file}.Text()
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(decoded, maxScriptBytes+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read %s: %w", path, err)
	case len(text) > maxScriptBytes:
		return "", fmt.Errorf("%s is over %d MiB, which is too long for an app: split it into several", path, maxScriptBytes>>20)
	}
	return string(text), nil
}

func (c *call) neededInputs() (needed []script.Input) {
	for _, in := range c.script.Inputs {
		if in.Read == nil {
			c.say("No query reads the table %s, so %s is not needed.", in.Table, in.Path)
		} else {
			needed = append(needed, in)
		}
	}
	return needed
}

// createNamed creates the inputs that a script names and that are missing. The engine and a load
// would not, as they take every name in the settings for that of somebody else's topic.
func (c *call) createNamed(ctx context.Context) error {
	if c.script == nil || len(c.script.Named) == 0 {
		return nil
	}
	client, err := franz.Connect(ctx, &c.Settings)
	if err != nil {
		return err
	}
	defer client.Close()
	if err := kafka.Find(ctx, client, c.script.Named...); err != nil {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(c.script.Named), kafka.Exists)
	if len(missing) == 0 {
		return nil
	}
	for _, t := range missing {
		t.Partitions = c.graph.App.Partitions
	}
	return kafka.Ensure(ctx, client, c.graph.App, kafka.NeedsOf(c.graph, func(t *plan.Topic) bool { return slices.Contains(missing, t) })...)
}
