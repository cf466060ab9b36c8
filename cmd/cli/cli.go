// Package cli gives a program Weir's command line for its own apps:
//
//	func main() {
//		cli.Main(cli.App{Name: "orders", Topology: build})
//	}
//
// The program can then run, describe and tail the app; with a parser and a
// generator, it can also load files and make load.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/serve/printer"
	"github.com/weirstream/weir/processor"
)

// An App is a topology that the commands know by name. Only Name and Topology
// are required.
type App struct {
	// Name is the APP of the commands, and the default app ID.
	Name string
	// Topology builds the app. It is called after Params have been set, and may
	// be called more than once.
	Topology func(*processor.Topology)

	// Summary is one line for the help.
	Summary string
	// Params are what --set can change.
	Params feed.Params
	// Validate checks the parameters, once all are set.
	Validate func() error
	// Configure changes the settings once they have been read. It is the place for
	// hooks, and for options of the Kafka client.
	Configure func(*config.Settings)
	// Parser reads the files of "load" and "run --input".
	Parser feed.Parser
	// Generator makes the records of "gen" and "run --demo".
	Generator feed.Generator
	// LastPerKey says that each output record replaces the one before it with
	// the same key, as a running total does. "run --input" prints only the last.
	LastPerKey bool

	hook //nolint:unused // its promoted method is how script reaches the app
}

type hook = script.Hook //nolint:unused // as above

// The exit codes.
const (
	exitSuccess = iota
	exitFailure
	exitUsage
)

// signalEcho is how long further signals count as the first. A wrapper such as
// timeout(1) sends one to the process and another to its group.
const signalEcho = 200 * time.Millisecond

// Main runs the command that the program's arguments name, and exits. With one
// app, commands need not name it. The first SIGINT or SIGTERM asks for a
// graceful stop; a second exits at once.
func Main(apps ...App) {
	p := &program{
		name: filepath.Base(os.Args[0]), apps: apps,
		stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, getenv: os.Getenv,
	}
	// A closed pipe must end the command by an error, so that it cleans up.
	signal.Ignore(syscall.SIGPIPE)
	// The Redis client would print, beside the log, the errors that it also returns.
	logging.Disable()
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
		for first := time.Now(); time.Since(first) < signalEcho; {
			<-signals
		}
		p.say("%s: stopped at once by a second signal", p.name)
		os.Exit(exitFailure)
	}()
	os.Exit(p.execute(ctx, os.Args[1:]))
}

// A program is the apps, and all that the commands see of the process.
type program struct {
	name           string
	apps           []App
	stdin          io.Reader
	stdout, stderr io.Writer
	getenv         func(string) string
}

// commands lists the commands. Each has a file of its own.
func (p *program) commands() []*cobra.Command {
	return []*cobra.Command{
		p.benchCommand(),
		p.brokerCommand(),
		p.describeCommand(),
		p.dlqCommand(),
		p.eraseCommand(),
		p.genCommand(),
		p.loadCommand(),
		p.queryCommand(),
		p.replayCommand(),
		p.rescaleCommand(),
		p.runCommand(),
		p.stateCommand(),
		p.statusCommand(),
		p.tailCommand(),
		p.versionCommand(),
	}
}

func (p *program) execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:           p.name,
		Short:         "Stateful stream processing on Kafka",
		Long:          "Stateful stream processing on Kafka.\n\n" + p.listApps(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Whatever cobra refuses before a command starts is wrong usage.
	started := false
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.AddCommand(p.commands()...)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || errors.Is(err, syscall.EPIPE) && errors.As(err, new(*os.PathError)) {
		return exitSuccess
	}
	p.say("%s: %s", p.name, strings.TrimSpace(err.Error()))
	if !started || errors.As(err, new(usageError)) || errors.As(err, new(script.UsageError)) {
		p.say("See '%s --help'.", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// say writes a message for people to standard error. It may quote their files,
// so it is escaped.
func (p *program) say(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		_, _ = fmt.Fprintln(p.stderr, printer.Escape(strings.ReplaceAll(line, "\t", "  ")))
	}
}

// A usageError is a fault in how the program was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// unlessSignalled is for commands that run until they are told to stop.
func unlessSignalled(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
