package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/command/ingest"
	"github.com/weirstream/weir/internal/command/pace"
)

const standardInput = "-"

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
	cmd := &cobra.Command{
		Use:   "load APP FILE... --brokers HOST:PORT",
		Short: "Put files into an app's input topics",
		Long:  "A FILE may be compressed with gzip; - is standard input. Bad rows are skipped and counted.",
	}
	files.add(cmd.Flags())
	addRateFlag(cmd.Flags(), &rate, "", "as fast as possible")
	return p.onApp(appCommand{Command: cmd, shows: writers, needsBrokers: true, takesArgs: true, run: func(ctx context.Context, c *call) error {
		files.paths = c.args
		if len(c.args) == 0 {
			return usagef("name the files to load, or - for standard input")
		}
		job, err := c.planLoad(files, math.MaxInt64)
		if err != nil {
			return err
		}
		job.rate = rate
		loaded, err := job.run(ctx)
		return errors.Join(err, printRows(p, loaded...))
	}})
}

// A load is files on their way to the input topics.
type load struct {
	*call
	fileFlags
	rate pace.Rate
	// size is that of all the files together, or -1 if one is a stream.
	size int64
	// room is how many more bytes of records the broker can take.
	room int64

	writer   *ingest.Writer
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
	if c.app.Parser == nil {
		return nil, usagef("%s cannot read files: set the Parser of its cli.App, to feed.EachLine for instance", c.app.Name)
	}
	if err := feed.CheckEncoding(files.encoding); err != nil {
		return nil, usageError{err}
	}
	l, streams := &load{call: c, fileFlags: files, room: room}, false
	for _, path := range files.paths {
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

func (l *load) tooLarge() error {
	return fmt.Errorf("the input is too large for the embedded broker, which holds up to %s of it in memory. Use a Kafka cluster:\n"+
		"  %[2]s load %[3]s FILE --brokers HOST:PORT\n  %[2]s run %[3]s --brokers HOST:PORT --drain\n  %[2]s tail %[3]s --brokers HOST:PORT --until-end",
		humanize.IBytes(embeddedCapacity), l.name, l.app.Name)
}

// run returns what it wrote of each file that it began, even with an error.
func (l *load) run(ctx context.Context) (loaded []loadedFile, err error) {
	if l.writer, err = ingest.Open(ctx, &l.Settings, l.graph); err != nil {
		return nil, err
	}
	defer l.writer.Close()
	l.pacer = pace.NewPacer(l.rate, 1, l.Log())
	l.progress = l.progressBar(l.size, progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true))
	defer func() { _ = l.progress.Clear() }()
	for _, path := range l.paths {
		before := l.writer.Written()
		report, err := l.sendFile(ctx, path)
		flushErr := l.writer.Flush()
		if err == nil {
			err = flushErr
		}
		loaded = append(loaded, loadedFile{path, l.writer.Written() - before, report.Bad})
		l.reportSkipped(path, report)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) {
			err = fmt.Errorf("stopped before the end of %s", path)
		}
		if err != nil {
			return loaded, err
		}
	}
	l.pacer.Finish()
	return loaded, nil
}

func (l *load) sendFile(ctx context.Context, path string) (feed.Report, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	source := feed.Source{Name: path, Encoding: l.encoding}
	if path == standardInput {
		source.Name, source.Reader = "standard input", interruptible(ctx, l.stdin)
	} else {
		file, err := os.Open(path)
		if err != nil {
			return feed.Report{}, err
		}
		defer file.Close()
		defer context.AfterFunc(ctx, func() { _ = file.Close() })() // a named pipe may be silent for ever
		source.Reader = file
	}
	source.Reader = io.TeeReader(source.Reader, l.progress)
	return feed.Read(ctx, source, l.app.Parser, func(record feed.Record) {
		if l.room -= int64(len(record.Key) + len(record.Value)); l.room < 0 {
			stop(l.tooLarge())
			return
		}
		l.pacer.Wait(ctx)
		if err := l.writer.Write(record); err != nil {
			stop(err)
		}
	})
}

// interruptible returns a reader that does not wait for input once ctx has ended.
func interruptible(ctx context.Context, source io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(w, source)
		w.CloseWithError(err)
	}()
	return r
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

// progressBar shows on a terminal only. A negative total is an unknown one.
func (p *program) progressBar(total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if total <= 0 || !isTerminal(p.stderr) {
		total = -1
	}
	to := io.Discard
	if isTerminal(p.stderr) {
		to = p.stderr
	}
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(to), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))...)
}
