package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"slices"

	"github.com/spf13/cobra"

	_ "github.com/weirstream/weir/cmd/cli/internal/malloc" // for the memory budget
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/script"
	"github.com/weirstream/weir/internal/state"
	"github.com/weirstream/weir/internal/task"
	"github.com/weirstream/weir/processor"
)

type runFlags struct {
	files      fileFlags
	generation genFlags
	demo       bool
	viewing    viewFlags
	cpuProfile string
}

func (p *program) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run APP (--input FILE | --demo | --brokers HOST:PORT)",
		Short: "Run an app on files, on generated load, or on a cluster",
		Long:  "Each setting is also an environment variable, as in WEIR_APP_ID, and a key of the --config file.",
	}
	flags := cmd.Flags()
	flags.StringArrayVar(&f.files.paths, "input", nil, "run this `FILE`, or for SQL TABLE=FILE, to its end on the embedded broker, and print the results; repeats; - is standard input")
	f.files.add(flags)
	flags.BoolVar(&f.demo, "demo", false, "run on the embedded broker, fed by the generator, and print the results")
	f.generation.add(flags, "with --demo, ")
	f.viewing.add(flags, "with --input or --demo, ")
	flags.StringVar(&f.cpuProfile, "cpuprofile", "", "write a CPU profile to `FILE`")
	flags.Lookup("cpuprofile").Hidden = true
	return p.onApp(appCommand{Command: cmd, shows: runOnly, takesArgs: true, takesScripts: true, request: f.request, run: func(ctx context.Context, c *call) error {
		if err := f.check(c, cmd.Flags().Changed); err != nil {
			return err
		}
		return profiled(f.cpuProfile, func() error {
			switch {
			case f.demo:
				return c.runDemo(ctx, &f)
			case len(f.files.paths) > 0:
				f.files.paths = append(f.files.paths, c.args...) // as "--input *.txt" gives them
				return c.runFiles(ctx, &f)
			}
			if err := c.createNamed(ctx); err != nil {
				return unlessSignalled(ctx, err)
			}
			return c.runInstance(ctx, 0)
		})
	}})
}

func (f *runFlags) request(c *call, r *script.Request) error {
	if f.demo {
		return fmt.Errorf("--demo needs a generator, and a %s file has none: give --input TABLE=FILE", c.AppName)
	}
	if len(f.files.paths) > 0 {
		r.Local, r.Inputs = true, slices.Concat(f.files.paths, c.args)
	}
	return nil
}

// check refuses flags that the chosen way of running would ignore.
func (f *runFlags) check(c *call, given func(flag string) bool) error {
	onFiles := len(f.files.paths) > 0
	switch {
	case !onFiles && len(c.args) > 0:
		return usagef("unexpected argument %q: give a file as --input FILE", c.args[0])
	case !onFiles && len(c.Brokers) == 0 && c.script != nil:
		return usagef("say where the input is, in one of two ways:\n  %[1]s run %[2]s --input TABLE=FILE\n  %[1]s run %[2]s --brokers HOST:PORT", c.name, c.app.Name)
	case !onFiles && !f.demo && len(c.Brokers) == 0:
		return usagef("say where the input is, in one of three ways:\n"+
			"  %[1]s run %[2]s --input FILE\n  %[1]s run %[2]s --demo\n  %[1]s run %[2]s --brokers HOST:PORT", c.name, c.app.Name)
	case onFiles && f.demo:
		return usagef("give --input or --demo, not both")
	case onFiles && given("brokers"):
		return usagef("--input runs on the embedded broker, so it takes no --brokers: to put a file into a cluster, use '%s load'", c.name)
	case f.demo && given("brokers"):
		return usagef("--demo runs on the embedded broker, so it takes no --brokers: to send generated load to a cluster, use '%s gen'", c.name)
	case f.demo && (given("until-end") || given("drain")):
		return usagef("--demo has no end, so it takes no --until-end or --drain")
	case !onFiles && given("encoding"):
		return usagef("--encoding goes with --input")
	case !onFiles && !f.demo && given("topic"):
		return usagef("--topic goes with --input or --demo; to use existing topics, give --topics")
	case !onFiles && !f.demo && given("meta"):
		return usagef("--meta goes with --input or --demo")
	}
	for _, flag := range []string{"rate", "keys", "skew", "seed"} {
		if given(flag) && !f.demo {
			return usagef("--%s goes with --demo", flag)
		}
	}
	return nil
}

func (c *call) chooseEnd() {
	if c.drain {
		c.Until = config.UntilDrained
	} else if c.untilEnd {
		c.Until = config.UntilEnd
	}
}

// runInstance runs the engine. The process may use the extra bytes on top of
// the engine's budget.
func (c *call) runInstance(ctx context.Context, extra int64) error {
	c.chooseEnd()
	if c.getenv("GOMEMLIMIT") == "" {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(heapLimit(c.Memory) + extra))
	}
	if c.getenv("GOGC") == "" {
		defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	}
	return processor.Run(ctx, c.Settings, c.app.Topology)
}

const (
	// The heap is mostly buffers, which are cheap to mark.
	gcPercent = 50
	// programBytes is about what the program's own code takes.
	programBytes = 48 << 20
)

// heapLimit keeps the process within 1.5 times its budget, unless that is so small
// that the collector would never rest.
func heapLimit(budget int64) int64 {
	limit := max(budget, min(budget+budget/4, budget+budget/2-programBytes))
	if state.OffHeap {
		limit -= budget * task.PebbleShare / 100
	}
	return limit
}

func profiled(path string, run func() error) error {
	if path == "" {
		return run()
	}
	file, err := os.Create(path)
	if err != nil {
		return fmt.Errorf("--cpuprofile: %w", err)
	}
	if err = pprof.StartCPUProfile(file); err == nil {
		err = run()
		pprof.StopCPUProfile()
	}
	return errors.Join(err, file.Close())
}
