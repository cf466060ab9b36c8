package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/ingest"
	"github.com/weirstream/weir/internal/command/pace"
	"github.com/weirstream/weir/internal/command/script"
)

const (
	standardInput = "-"
	// signalLag is how long a signal may take to follow the end of a stream.
	signalLag = 20 * time.Millisecond
)

type fileFlags struct {
	paths    []string
	encoding string
}

func (f *fileFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.encoding, "encoding", "", "`NAME` of the files' encoding, such as windows-1252 (default UTF-8, or what a byte order mark says)")
}

func (p *program) loadCommand() *cobra.Command {
	var files fileFlags
	var rate pace.Rate
	var afresh bool
	cmd := &cobra.Command{
		Use:   "load APP FILE... --brokers HOST:PORT",
		Short: "Put files into an app's input topics",
		Long: "A FILE may be compressed with gzip; - is standard input. For SQL, write TABLE=FILE. Bad rows are skipped and counted.\n" +
			"A load that is cut short goes on where it stopped when it is run again.",
	}
	files.add(cmd.Flags())
	addRateFlag(cmd.Flags(), &rate, "", "as fast as possible")
	cmd.Flags().BoolVar(&afresh, "afresh", false, "load each file from its start, even if an earlier load of it was cut short")
	request := func(c *call, r *script.Request) error {
		r.Inputs = c.args
		return nil
	}
	return p.onApp(appCommand{Command: cmd, shows: writers, needsBrokers: true, takesArgs: true, takesScripts: true, request: request, run: func(ctx context.Context, c *call) error {
		files.paths = c.args
		if len(c.args) == 0 {
			return usagef("name the files to load, or - for standard input")
		}
		job, err := c.planLoad(files, math.MaxInt64)
		if err != nil {
			return err
		}
		if err := c.createNamed(ctx); err != nil {
			return err
		}
		job.rate, job.afresh = rate, afresh
		loaded, err := job.run(ctx)
		if err != nil && job.unfinished && !errors.As(err, new(ingest.ChangedError)) {
			err = fmt.Errorf("%w\na load of the same input goes on where this one stopped", err)
		}
		return cmp.Or(err, printRows(p, loaded...)) // joined, a closed pipe would make a success of it
	}})
}

// A load is files on their way to the input topics.
type load struct {
	*call
	inputs   []script.Input
	encoding string
	rate     pace.Rate
	afresh   bool
	// size is that of all the files together, or -1 if one is a stream.
	size int64
	// room is how many more bytes of records the broker can take.
	room    int64
	origins *origins

	// unfinished holds while some of the records are committed and others may not be.
	unfinished bool
	// pacer starts at the first record to be written, or it would make up for those passed over.
	pacer    *pace.Pacer
	progress *progressbar.ProgressBar
}

type loadedFile struct {
	File    string `json:"file"`
	Records int64  `json:"records"`
	Skipped int64  `json:"skipped"`
}

// planLoad finds what faults it can before anything is written, so that a
// mistyped name does not leave half a load behind.
func (c *call) planLoad(files fileFlags, room int64) (*load, error) {
	inputs, err := c.inputsOf(files.paths)
	if err != nil {
		return nil, err
	}
	if err := feed.CheckEncoding(files.encoding); err != nil {
		return nil, usageError{err}
	}
	l, streams := &load{call: c, inputs: inputs, encoding: files.encoding, room: room}, false
	for _, in := range inputs {
		path := in.Path
		if path == standardInput {
			streams = true
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
			return nil, fmt.Errorf("cannot read %s: %w", path, errors.Unwrap(err))
		case info.IsDir():
			return nil, fmt.Errorf("%s is a directory: name the files in it", path)
		case !info.Mode().IsRegular():
			streams = true
		default:
			if l.size += info.Size(); l.size > room {
				return nil, fmt.Errorf("%s: %w", path, l.tooLarge())
			}
		}
	}
	if streams {
		l.size = -1
	}
	return l, nil
}

// inputsOf gives each file its reader. A script has found its own among the arguments.
func (c *call) inputsOf(paths []string) (inputs []script.Input, _ error) {
	switch {
	case c.script != nil:
		return c.neededInputs(), nil
	case c.app.Parser == nil:
		return nil, usagef("%s cannot read files: set the Parser of its cli.App, to feed.EachLine for instance", c.app.Name)
	}
	read := func(ctx context.Context, source feed.Source, emit func(script.Record)) (feed.Report, error) {
		return feed.Read(ctx, source, c.app.Parser, func(r feed.Record) { emit(script.Record{Record: r}) })
	}
	for _, path := range paths {
		inputs = append(inputs, script.Input{Path: path, Read: read})
	}
	return inputs, nil
}

func (l *load) tooLarge() error {
	return fmt.Errorf("the input is too large for the embedded broker, which holds up to %s of it in memory. Use a Kafka cluster:\n"+
		"  %[2]s load %[3]s FILE --brokers HOST:PORT\n  %[2]s run %[3]s --brokers HOST:PORT --drain\n  %[2]s tail %[3]s --brokers HOST:PORT --until-end",
		humanize.IBytes(embeddedCapacity), l.name, l.app.Name)
}

// run returns what it wrote of each file that it began, even with an error.
func (l *load) run(ctx context.Context) (loaded []loadedFile, err error) {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	into, err := ingest.OpenLoad(ctx, &l.Settings, l.graph, ingest.LoadOptions{Afresh: l.afresh, Pace: func() { l.pace(reading) }, OnFailure: stop})
	if err != nil {
		return nil, err
	}
	defer into.Close()
	l.progress = l.progressBar(l.size, progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true))
	defer func() { _ = l.progress.Clear() }()
	for _, in := range l.inputs {
		path := in.Path
		file := into.Begin(lastingPath(path))
		report, err := l.sendFile(reading, in, file)
		written, passed, closeErr := file.Close()
		loaded, l.unfinished = append(loaded, loadedFile{path, written, report.Bad}), l.unfinished || written+passed > 0
		l.reportPassed(path, passed)
		l.reportSkipped(path, report)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = errors.Join(fmt.Errorf("stopped before the end of %s", path), closeErr)
		}
		if err = cmp.Or(err, closeErr); err != nil {
			return loaded, err
		}
	}
	if l.pacer != nil {
		l.pacer.Finish()
	}
	l.unfinished = false
	return loaded, into.Finish()
}

func (l *load) pace(ctx context.Context) {
	if l.rate == (pace.Rate{}) {
		return
	}
	if l.pacer == nil {
		l.pacer = pace.NewPacer(l.rate, 1, l.Log())
	}
	l.pacer.Wait(ctx)
}

// lastingPath returns the name by which a later load finds a file, or "" for a stream.
func lastingPath(path string) string {
	info, err := os.Stat(path)
	if path == standardInput || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute) // with none, its text alone tells it
	return resolved
}

func (l *load) sendFile(ctx context.Context, in script.Input, into *ingest.File) (feed.Report, error) {
	path := in.Path
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	source := feed.Source{Name: path, Encoding: l.encoding, OnLine: into.AddLine}
	if path == standardInput {
		source.Name, source.Reader = "standard input", l.stdin
	} else {
		file, err := os.Open(path)
		if err != nil {
			return feed.Report{}, err
		}
		defer file.Close()
		source.Reader = file
	}
	if lastingPath(path) == "" {
		source.Reader = interruptible(ctx, source.Reader)
	}
	source.Reader = io.TeeReader(source.Reader, l.progress)
	var refusal error // a parser may emit more after it
	report, err := in.Read(ctx, source, func(record script.Record) {
		l.room -= int64(len(record.Key) + len(record.Value))
		switch {
		case refusal != nil:
			return
		case l.room < 0:
			refusal = l.tooLarge()
		default:
			l.origins.note(source.Name, record.Line, record.Value)
			refusal = into.WriteWith(record.Record, record.Time, record.Headers)
		}
		if refusal != nil {
			stop(refusal)
		}
	})
	if err != nil {
		return report, err
	}
	if err = cmp.Or(context.Cause(ctx), refusal); err == nil {
		err = into.End()
	}
	if err != nil {
		return report, fmt.Errorf("%s: %w", source.Name, err)
	}
	return report, nil
}

// interruptible returns a reader that does not wait for input once ctx has ended.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, source)
		// Ctrl-C also ends the program before the pipe, which must not pass for the end of
		// its output: half a line would be loaded, and the load would be finished.
		time.Sleep(signalLag)
		w.CloseWithError(err)
	}()
	return r
}

func (l *load) reportPassed(path string, records int64) {
	if records > 0 {
		_ = l.progress.Clear()
		l.say("%s: passed over %s that an unfinished load had written", path, counted(records, "record"))
	}
}

func (l *load) reportSkipped(path string, report feed.Report) {
	if report.Bad == 0 {
		return
	}
	_ = l.progress.Clear()
	l.say("%s: skipped %s of %s:", path, humanize.Comma(report.Bad), counted(report.Good+report.Bad, "row"))
	for _, problem := range report.Problems {
		l.say("  %v", problem)
	}
}
