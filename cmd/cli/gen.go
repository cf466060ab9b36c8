package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/ingest"
	"github.com/weirstream/weir/internal/command/pace"
	"github.com/weirstream/weir/internal/plan"
)

const (
	defaultKeys = 1000
	defaultRate = 1000
	// maxKeys bounds the tables that generators keep.
	maxKeys = 100_000_000
	// maxBackdating keeps simulated time after 1970, whatever the count.
	maxBackdating = 20 * 365 * 24 * time.Hour
)

// genFlags shape generated load. Those that were not given are zero or nil.
type genFlags struct {
	count int64
	rate  pace.Rate
	keys  int
	skew  *float64
	seed  uint64
	from  time.Time
}

func (f *genFlags) add(flags *pflag.FlagSet, when string) {
	addRateFlag(flags, &f.rate, when, "the app's usual rate")
	flags.Func("keys", when+"`N` distinct keys (default the app's own)", func(text string) (err error) {
		if f.keys, err = strconv.Atoi(text); err != nil || f.keys < 1 || f.keys > maxKeys {
			return fmt.Errorf("give a whole number from 1 to %d", maxKeys)
		}
		return nil
	})
	flags.Func("skew", when+"Zipf exponent `Z` of the keys, from 0 (even) to 5 (default the app's own)", func(text string) error {
		skew, err := strconv.ParseFloat(text, 64)
		f.skew = &skew
		if err != nil || math.IsNaN(skew) || skew < 0 || skew > feed.MaxSkew {
			return fmt.Errorf("give a number from 0 to %d", feed.MaxSkew)
		}
		return nil
	})
	flags.Uint64Var(&f.seed, "seed", 1, when+"`N` picks the stream")
}

func addRateFlag(flags *pflag.FlagSet, rate *pace.Rate, when, otherwise string) {
	flags.Func("rate", when+"`N` records a second, or MIN..MAX to fluctuate with bursts (default "+otherwise+")", func(text string) (err error) {
		*rate, err = pace.ParseRate(text)
		return err
	})
}

func (p *program) genCommand() *cobra.Command {
	var f genFlags
	cmd := &cobra.Command{
		Use:   "gen APP --brokers HOST:PORT",
		Short: "Send synthetic input to an app",
		Long:  "With --count and no --rate it goes as fast as it can, and event times are simulated so that they end now.",
	}
	cmd.Flags().Func("count", "stop after `N` records (default never)", func(text string) (err error) {
		if f.count, err = strconv.ParseInt(text, 10, 64); err != nil || f.count < 1 {
			return errors.New("give a whole number above 0")
		}
		return nil
	})
	f.add(cmd.Flags(), "")
	cmd.Flags().TimeVar(&f.from, "from", time.Time{}, []string{time.RFC3339}, "event `TIME` of the first record, in RFC 3339, for a stream that can be made again")
	return p.onApp(appCommand{Command: cmd, shows: writers, needsBrokers: true, run: func(ctx context.Context, c *call) error {
		job, err := c.planGeneration(&f)
		if err != nil {
			return err
		}
		sent, err := job.run(ctx)
		if err != nil {
			return err
		}
		if sent.Records < f.count {
			err = fmt.Errorf("stopped after %d of %d records", sent.Records, f.count)
		}
		return cmp.Or(err, printRows(p, sent))
	}})
}

// A generation is synthetic records on their way to the input topics.
type generation struct {
	*call
	genFlags
	// graph is its own, since opening a writer changes it and a demo prints meanwhile.
	graph   *plan.Graph
	options feed.Options
	// spacing is the event time between records that are not paced.
	spacing float64
}

type generated struct {
	Records int64   `json:"records"`
	Seconds float64 `json:"seconds"`
	Rate    int64   `json:"rate"`
}

func (c *call) planGeneration(f *genFlags) (*generation, error) {
	generator := c.app.Generator
	if generator.New == nil {
		return nil, usagef("%s cannot make synthetic input: set the Generator of its cli.App", c.app.Name)
	}
	usualRate := cmp.Or(generator.Rate, defaultRate)
	g := &generation{call: c, genFlags: *f, spacing: float64(time.Second) / usualRate}
	g.options = feed.Options{Keys: cmp.Or(f.keys, generator.Keys, defaultKeys), Skew: *cmp.Or(f.skew, &generator.Skew), Seed: f.seed}
	if f.count == 0 {
		g.rate = cmp.Or(f.rate, pace.Constant(usualRate))
	}
	var err error
	g.graph, err = plan.Build(c.app.Topology)
	return g, err
}

// run stops at the count, or when ctx ends.
func (g *generation) run(ctx context.Context) (generated, error) {
	writer, err := ingest.Open(ctx, &g.Settings, g.graph)
	if err != nil {
		return generated{}, err
	}
	defer writer.Close()
	next, progress := g.app.Generator.New(g.options), g.progressBar(g.count, progressbar.OptionShowIts(), progressbar.OptionSetItsString("records"))
	defer func() { _ = progress.Clear() }()

	began, pacer := time.Now(), pace.NewPacer(g.rate, g.seed, g.Log())
	await := g.clock(ctx, pacer)
	for i := int64(0); i < g.count || g.count == 0; i++ {
		at := await(i)
		if ctx.Err() != nil {
			break
		}
		if err := writer.Write(next(at)); err != nil {
			return generated{}, err
		}
		if step := 1 + min(g.count/1000, 1000); g.count > 0 && i%step == 0 {
			_ = progress.Set64(i)
		}
	}
	if err := writer.Flush(); err != nil {
		return generated{}, err
	}
	if ctx.Err() == nil {
		pacer.Finish()
	}
	took := time.Since(began)
	return generated{writer.Written(), float64(took.Milliseconds()) / 1000, int64(float64(writer.Written()) / took.Seconds())}, nil
}

// clock returns a function that waits until a record is due, and gives its event time.
func (g *generation) clock(ctx context.Context, pacer *pace.Pacer) func(record int64) time.Time {
	paced := g.rate != pace.Rate{}
	switch {
	case paced && g.from.IsZero():
		return func(int64) time.Time { return pacer.Wait(ctx) }
	case paced: // by the schedule alone, which a slow machine does not change
		schedule := pace.NewSchedule(g.rate, g.seed)
		return func(int64) time.Time {
			pacer.Wait(ctx)
			return g.from.Add(schedule.Next())
		}
	}
	first := g.from
	if first.IsZero() {
		first = time.Now().Add(-time.Duration(min(float64(g.count)*g.spacing, float64(maxBackdating))))
	}
	return func(record int64) time.Time { return first.Add(time.Duration(float64(record) * g.spacing)) }
}
