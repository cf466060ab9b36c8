package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/bench"
	"github.com/weirstream/weir/internal/plan"
)

const defaultBenchApp = "topk"

type benchFlags struct {
	sweeps     []bench.Sweep
	full       bool
	steady     time.Duration
	fault, out string
}

func (p *program) benchCommand() *cobra.Command {
	var f benchFlags
	cmd := &cobra.Command{
		Use:   "bench [APP]",
		Short: "Measure latency, throughput, resources and recovery, over a range of settings",
		Long:  "It runs real processes, on the embedded broker unless it is given brokers, with topics of its own.",
	}
	flags := cmd.Flags()
	flags.Func("sweep", "values of a knob, as `KNOB=a,b`; repeats, for every combination", func(text string) error {
		sweep, err := bench.ParseSweep(text)
		f.sweeps = append(f.sweeps, sweep)
		return err
	})
	flags.BoolVar(&f.full, "full", false, "sweep every knob in turn")
	flags.DurationVar(&f.steady, "duration", 10*time.Second, "`TIME` of steady load in each cell")
	flags.StringVar(&f.fault, "fault", bench.Kill, "`KIND` of fault that ends each cell: kill or lose-disk")
	flags.StringVar(&f.out, "out", "weir-bench", "`DIR` for results.json and report.html")
	p.onApp(appCommand{Command: cmd, shows: writers, run: func(ctx context.Context, c *call) error {
		runner, experiment, err := c.planBench(&f)
		if err != nil {
			return usageError{err}
		}
		return c.runBench(ctx, runner, experiment, f.out)
	}})
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && slices.Contains(p.appNames(), defaultBenchApp) {
			args = []string{defaultBenchApp}
		}
		return run(cmd, args)
	}
	return cmd
}

func (c *call) hasParam(name string) bool {
	return slices.ContainsFunc(c.app.Params, func(p feed.Param) bool { return p.Name == name })
}

// givenParam returns what the flag --set makes a parameter.
func (c *call) givenParam(name string) (given string) {
	_ = pairs(func(key, value string) error { // the flag has been read once already
		if strings.EqualFold(key, name) {
			given = value
		}
		return nil
	}).set(c.given["set"].text)
	return given
}

func (c *call) benchDefaults(fault string) bench.Cell {
	defaults := bench.Cell{
		bench.Rate: "10000", bench.Skew: strconv.FormatFloat(c.app.Generator.Skew, 'g', -1, 64), bench.Instances: "1", bench.Fault: fault,
		"guarantee": c.Guarantee.String(), "commit-interval": c.CommitInterval.String(), "checkpoint-interval": c.CheckpointInterval.String(),
	}
	if c.hasParam("window") {
		defaults[bench.Window] = cmp.Or(c.givenParam("window"), "10s")
	}
	if c.Redis.Given() {
		defaults[bench.Redis] = "on"
	}
	return defaults
}

func (c *call) planBench(f *benchFlags) (*bench.Runner, *bench.Plan, error) {
	output, err := c.viewOf(viewFlags{})
	switch {
	case err != nil:
		return nil, nil, fmt.Errorf("%s needs one output, or one named output, to be measured", c.app.Name)
	case c.app.Generator.New == nil:
		return nil, nil, fmt.Errorf("%s cannot make synthetic input: set the Generator of its cli.App", c.app.Name)
	case len(c.Topics) > 0:
		return nil, nil, fmt.Errorf("bench writes load to topics of its own, so it takes no --topics")
	case f.full && len(f.sweeps) > 0:
		return nil, nil, fmt.Errorf("give --full or --sweep, not both")
	case f.steady < time.Second:
		return nil, nil, fmt.Errorf("--duration must be at least 1s")
	case !c.hasParam("window") && slices.ContainsFunc(f.sweeps, func(s bench.Sweep) bool { return s.Knob == bench.Window }):
		return nil, nil, fmt.Errorf("%s has no parameter named window", c.app.Name)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	runner := &bench.Runner{
		Settings: c.Settings, Command: []string{self, "run", c.app.Name, "--config", c.configFile}, Generator: c.app.Generator,
		Build:  func() (*plan.Graph, error) { return plan.Build(c.app.Topology) },
		Output: output.topic.Name, LastPerKey: c.app.LastPerKey, FixHop: c.hasParam("hop") && c.givenParam("hop") == "", Steady: f.steady,
	}
	runner.Generator.Keys = cmp.Or(runner.Generator.Keys, defaultKeys)
	for _, name := range slices.Sorted(maps.Keys(c.given)) {
		runner.Command = append(runner.Command, "--"+name+"="+c.given[name].text)
	}
	experiment := bench.InTurn(c.benchDefaults(f.fault), f.full)
	if len(f.sweeps) > 0 {
		experiment = bench.Cross(experiment.Defaults, f.sweeps)
	}
	for _, cell := range experiment.Cells {
		if err := runner.Check(cell); err != nil {
			return nil, nil, err
		}
	}
	return runner, experiment, nil
}

// runBench writes the report after each cell, so that a signal loses little.
func (c *call) runBench(ctx context.Context, runner *bench.Runner, experiment *bench.Plan, dir string) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	report := &bench.Report{
		App: c.app.Name, Broker: "Kafka", Steady: runner.Steady.String(), Defaults: experiment.Defaults,
		Machine: fmt.Sprintf("%d cores, %s/%s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH),
	}
	if len(c.Brokers) == 0 {
		report.Broker = "The embedded broker, which says nothing of exactly-once or recovery on Kafka"
		c.say("%s: give --brokers for figures to rely on.", report.Broker)
	}
	var rows []bench.Row
	for i, cell := range experiment.Cells {
		c.say("[%d/%d] %s", i+1, len(experiment.Cells), experiment.Name(cell))
		var result bench.Result
		if result, err = runner.Run(ctx, cell); err != nil {
			break
		}
		result.Name = experiment.Name(cell)
		report.Results, rows = append(report.Results, result), append(rows, result.Row())
		if err = report.Write(dir, experiment.Series); err != nil {
			break
		}
	}
	if len(rows) > 0 {
		c.say("The plots and all the figures are in %s.", dir)
	}
	return cmp.Or(err, printRows(c.program, rows...))
}
