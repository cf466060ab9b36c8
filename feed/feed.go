// Package feed makes input for an app: it reads the files that users bring,
// helps to generate synthetic records, and declares the app's parameters. It
// knows nothing of Kafka or of topologies.
package feed

import (
	"context"
	"fmt"
	"io"
)

// Input is the topic of a record that names none.
const Input = "input"

// MaxLine is the length of the longest line that a file may hold, in bytes of
// UTF-8.
const MaxLine = 1_000_000

const (
	// maxRecord leaves room for a key beside the longest line, and fits the
	// 1 MiB that a broker takes by default.
	maxRecord = MaxLine + 32<<10
	// shownRows is how many bad rows a report describes.
	shownRows = 5
)

// A Record is bound for one of an app's input topics. Whoever receives one
// copies the bytes that it keeps, so the sender may reuse them.
type Record struct {
	// Topic is the topology's name for the topic. If empty, it is [Input].
	Topic string
	// Key places the record. Records with a nil key go to the partitions in turn.
	Key   []byte
	Value []byte
}

// A Parser turns a file into records, by way of [File.Lines], [JSONLines] or
// [File.CSV]. Its error ends the reading; an error for one row only skips it. A load
// that goes on parses the file from its start again, so the same rows must make
// the same number of records.
type Parser func(file *File, emit func(Record)) error

// EachLine is the [Parser] that makes each line a record with no key.
func EachLine(file *File, emit func(Record)) error {
	return file.Lines(func(line []byte) error {
		emit(Record{Value: line})
		return nil
	})
}

// A Source is a file to read.
type Source struct {
	// Name is how messages call the file.
	Name string
	// Reader gives its bytes, plain or compressed with gzip.
	Reader io.Reader
	// Encoding is a name such as "windows-1252" or "shift_jis". If empty, it is
	// UTF-8. A byte order mark overrides it. A row with bytes that are invalid in it is bad.
	Encoding string
	// LongestLine raises the limit above [MaxLine], for a parser that makes no records of its lines.
	LongestLine int
	// OnLine, if set, is given each line as the parser takes it, blank and bad ones too.
	OnLine func(line []byte)
}

// A Report says how the reading of one file went. Blank lines, titles and
// headers are not rows.
type Report struct {
	// Good and Bad count the rows that were used and skipped.
	Good, Bad int64
	// Problems describes the first few bad rows, each as "file:line: cause".
	Problems []error
}

// Read streams a file through a parser, in bounded memory. A file that has rows
// but no usable one is an error. The report is valid even then.
func Read(ctx context.Context, source Source, parse Parser, emit func(Record)) (Report, error) {
	text, charset, err := decode(source)
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", source.Name, err)
	}
	file := &File{name: source.Name, lines: newLineReader(ctx, text, charset, max(source.LongestLine, MaxLine))}
	file.lines.onLine = source.OnLine
	err = parse(file, func(record Record) {
		if size := len(record.Key) + len(record.Value); size > maxRecord {
			file.fail(fmt.Errorf("the row makes a record of %d bytes, over the limit of 1 MB", size))
		}
		if file.rowErr == nil {
			emit(record)
		}
	})
	switch {
	case err != nil:
		return file.report, fmt.Errorf("%s: %w", source.Name, err)
	case file.report.Good == 0 && file.report.Bad > 0:
		return file.report, fmt.Errorf("%s has no usable row: %w", source.Name, file.report.Problems[0])
	}
	return file.report, nil
}
