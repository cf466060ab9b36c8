// Package script is where the commands meet apps that are files, such as those in SQL. The
// commands know only this package, so a program that offers no language links no compiler.
package script

import (
	"context"
	"fmt"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire/record"
	"github.com/weirstream/weir/processor"
)

// A Language makes an app of each file whose name has an ending.
type Language struct {
	// Name is the app's name in the manifest of every such file, so a file may be renamed.
	Name string
	// Ending is in lower case, with its dot.
	Ending string
	Open   func(Request) (*Script, error)
}

// A Hook is embedded in the public type of an app. That lets Weir's packages make one stand
// for a language, while users see no field or method for it.
type Hook struct{ language *Language }

func (h *Hook) hook() *Hook { return h }

// An App is the public type.
type App interface{ hook() *Hook }

// Offer makes an app stand for all the files of a language.
func Offer(app App, language Language) { app.hook().language = &language }

// LanguageOf returns nil for an ordinary app.
func LanguageOf(app App) *Language { return app.hook().language }

// A Request is a file, and what a command wants of it.
type Request struct {
	Path, Text string
	// Inputs are the command's files, each as TABLE=FILE or FILE.
	Inputs []string
	// Local asks for an app that reaches no service, and whose input ends.
	Local bool
	// Settings are filled in from the file, but for those that the user has Given, by their flags' names.
	Settings *config.Settings
	Given    []string
}

// A Script is a file that has been compiled.
type Script struct {
	Topology func(*processor.Topology)
	// Graph is the topology, built and not yet bound.
	Graph *plan.Graph
	// Plan is for people.
	Plan string
	// Named has the inputs whose names in Kafka are the file's choice, and not the settings'.
	Named   []*plan.Topic
	Inputs  []Input
	Outputs []Output
}

// An Input is one of the request's files.
type Input struct {
	Table, Path string
	// Read is [feed.Read] for the table, once the graph is bound. It is nil if the file is not needed.
	Read func(context.Context, feed.Source, func(Record)) (feed.Report, error)
}

// A Record is one that a file has given. Its bytes are good until the next.
type Record struct {
	feed.Record
	// Time is zero unless the row has given one.
	Time    time.Time
	Headers []record.Header
	// Line is where the row begins in its file.
	Line int
}

// An Output is a table that the script writes.
type Output struct {
	Table  string
	Topics []*plan.Topic
	// Main marks the one that is printed unless another is asked for.
	Main bool
	// NewRows returns an empty table.
	NewRows func() Rows
}

// Rows make JSON objects of an output's records, for one goroutine.
type Rows interface {
	// Show returns a record's row, or nil if it is not just one.
	Show(*record.Raw) []byte
	// Add applies a record. Those of one partition must come in order.
	Add(*plan.Topic, *record.Raw) error
	// Sorted returns the rows that are left.
	Sorted() [][]byte
}

// A UsageError is a fault of a request, and not of its file.
type UsageError struct{ error }

// Usagef returns a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
