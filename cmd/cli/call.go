package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/printer"
)

// A call is one use of a command on an app: its settings are read and valid, and
// its graph is built and bound to them.
type call struct {
	*program
	options
	app   App
	graph *plan.Graph
	// script is set if the app is a file.
	script *script.Script
	// args are the arguments after the app's name.
	args []string
	// given holds the settings that came as flags.
	given      layer
	configFile string
}

// An appCommand is a command whose first argument is an app. To add one, write a
// method of program that builds it, and list that in [program.commands].
type appCommand struct {
	*cobra.Command
	// shows says which settings are in its help.
	shows scope
	// needsBrokers makes it wrong usage to give none.
	needsBrokers bool
	// takesArgs allows arguments after the app's name.
	takesArgs bool
	// takesScripts allows an app that is a file. If set, request says what is wanted of it, and
	// worksOffline keeps the command from the brokers that only the file names.
	takesScripts, worksOffline bool
	request                    func(*call, *script.Request) error
	run                        func(context.Context, *call) error
}

// onApp finishes a command. Its own flags must have been added by then.
func (p *program) onApp(command appCommand) *cobra.Command {
	sources := addSettingFlags(command.Flags(), command.shows)
	command.Flags().SortFlags = false
	command.Long = strings.TrimSpace(command.Short+".\n\n"+command.Long) + "\n\n" + p.listApps()
	command.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0 && command.takesScripts && len(p.namedApps()) < len(p.apps):
			return p.appNames(), cobra.ShellCompDirectiveDefault
		case len(args) == 0:
			return p.appNames(), cobra.ShellCompDirectiveNoFileComp
		case command.takesArgs:
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	command.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := p.newCall(command, args, sources)
		switch {
		case err != nil:
			return err
		case len(c.args) > 0 && !command.takesArgs:
			return usagef("unexpected argument %q", c.args[0])
		case len(c.Brokers) == 0 && command.needsBrokers:
			return usagef("%s needs a cluster: give --brokers HOST:PORT, or start one to try with '%s broker'", cmd.Name(), p.name)
		}
		return command.run(cmd.Context(), c)
	}
	return command.Command
}

func (p *program) newCall(command appCommand, args []string, sources *settingFlags) (*call, error) {
	if language := p.languageFor(args); language != nil {
		return p.newScriptCall(command, language, args, sources)
	}
	app, args, err := p.findApp(args)
	if err != nil {
		return nil, err
	}
	c := &call{program: p, app: app, args: args, given: sources.given, configFile: sources.configFile}
	c.Settings, c.params = config.Default(app.Name), app.Params
	c.AppName = app.Name
	err = sources.apply(c.settings(), p.getenv)
	if err == nil && app.Configure != nil {
		app.Configure(&c.Settings)
	}
	if err == nil {
		err = c.Validate()
	}
	if err == nil && app.Validate != nil {
		err = app.Validate()
	}
	if err != nil {
		return nil, usageError{err}
	}
	c.startLog()
	if c.graph, err = plan.Build(app.Topology); err != nil {
		return nil, err
	}
	if err := c.graph.Bind(&c.Settings); err != nil {
		return nil, usageError{err}
	}
	return c, nil
}

func (c *call) startLog() {
	options := &slog.HandlerOptions{Level: &c.logLevel}
	if c.Logger != nil { // the app has its own
		return
	}
	if c.logJSON {
		c.Logger = slog.New(slog.NewJSONHandler(c.stderr, options))
	} else {
		c.Logger = slog.New(slog.NewTextHandler(c.stderr, options))
	}
}

// findApp takes the app's name off the arguments.
func (p *program) findApp(args []string) (app App, rest []string, err error) {
	apps := p.namedApps()
	named := slices.IndexFunc(apps, func(app App) bool { return len(args) > 0 && strings.EqualFold(app.Name, args[0]) })
	switch {
	case named >= 0:
		app, rest = apps[named], args[1:]
	case len(apps) == 1:
		app, rest = apps[0], args
	case len(args) == 0:
		return app, nil, usagef("name an app: %s", strings.Join(namesOf(p.apps), ", "))
	default:
		return app, nil, usagef("there is no app %q: the apps are %s", args[0], strings.Join(namesOf(p.apps), ", "))
	}
	if app.Topology == nil {
		return app, nil, fmt.Errorf("the app %q has no topology: set the Topology of its cli.App", app.Name)
	}
	return app, rest, nil
}

// namedApps leaves out those that stand for files.
func (p *program) namedApps() []App {
	return slices.DeleteFunc(slices.Clone(p.apps), func(app App) bool { return script.LanguageOf(&app) != nil })
}

func (p *program) appNames() []string { return namesOf(p.namedApps()) }

func namesOf(apps []App) (names []string) {
	for _, app := range apps {
		names = append(names, app.Name)
	}
	return names
}

func (p *program) listApps() string {
	list := "Apps:"
	for _, app := range p.apps {
		list += "\n" + strings.TrimRight(fmt.Sprintf("  %-14s%s", app.Name+" ", app.Summary), " ")
	}
	return list
}

// results returns a printer for standard output.
func (p *program) results() printer.Printer {
	if isTerminal(p.stdout) {
		return printer.Table(p.stdout)
	}
	return printer.Lines(p.stdout)
}

// printRows writes structs to standard output as results.
func printRows[T any](p *program, rows ...T) error {
	out := p.results()
	for _, row := range rows {
		value, err := json.Marshal(row)
		if err != nil {
			return err
		}
		out.Print(value)
	}
	return out.Flush()
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
