// Package dashboard renders an app's page. The server does all the drawing, so one
// template engine escapes every key and value, and the browser only fetches it again.
package dashboard

import (
	"embed"
	"errors"
	"html/template"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/chart"
	"github.com/weirstream/weir/internal/serve/metrics"
	"github.com/weirstream/weir/internal/serve/printer"
)

// ChartSpan is how far back the charts go.
const ChartSpan = 5 * time.Minute

var (
	//go:embed assets *.html
	files     embed.FS
	templates = sync.OnceValue(func() *template.Template {
		functions := template.FuncMap{"short": chart.Short, "comma": humanize.Comma, "since": func(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }}
		return template.Must(template.New("").Funcs(functions).ParseFS(files, "*.html"))
	})
)

// Assets serves the page's script and styles.
func Assets() http.Handler {
	assets, _ := fs.Sub(files, "assets") // it is embedded
	return http.FileServerFS(assets)
}

func render[T any](name string, data T) (string, error) {
	var page strings.Builder
	err := templates().ExecuteTemplate(&page, name, data)
	return page.String(), err
}

// Page returns the part that does not change.
func Page(appID string, stores []string) (string, error) {
	return render("page.html", struct {
		App    string
		Stores []string
	}{appID, stores})
}

type live struct {
	*metrics.Group
	Rate, Latency        float64
	Acked, Failed        int64
	Graph                drawing
	Charts               []titled
	Results, DeadLetters []row
}

type titled struct {
	Title string
	SVG   template.HTML
}

type row struct{ At, Topic, Key, Value, Reason string }

// Live returns the rest.
func Live(g *plan.Graph, group *metrics.Group, samples []metrics.Sample) (string, error) {
	moment, seconds := group.Over(metrics.Moment), min(metrics.Moment, time.Since(group.Reports[0].Started)).Seconds()
	charts, err := chartsOf(samples)
	if err != nil {
		return "", err
	}
	var results, letters []metrics.Shown
	for _, r := range group.Reports {
		results, letters = append(results, r.Recent.Results...), append(letters, r.Recent.DeadLetters...)
	}
	return render("live.html", live{
		Group: group, Rate: moment.Acked.Sum() / seconds, Latency: moment.Latency().Seconds() * 1000,
		Acked: int64(group.Survey.Acked.Sum()), Failed: int64(group.Survey.Failed.Sum()),
		Graph: draw(g, moment, seconds), Charts: charts, Results: newest(g, results), DeadLetters: newest(g, letters),
	})
}

func chartsOf(samples []metrics.Sample) (charts []titled, err error) {
	var (
		labels             []string
		rate, latency, lag []float64
	)
	for i := 1; i < len(samples); i++ {
		s, before := samples[i], samples[i-1]
		labels, lag = append(labels, s.At.UTC().Format(time.TimeOnly)), append(lag, float64(s.Lag))
		rate = append(rate, max(0, s.Acked.Sum()-before.Acked.Sum())/s.At.Sub(before.At).Seconds())
		latency = append(latency, 1000*(s.Waited-before.Waited)/max(s.Records-before.Records, 1))
	}
	for _, line := range []chart.Line{
		{Name: "Input records a second", Values: rate},
		{Name: "Read to commit on this instance, ms", Values: latency},
		{Name: "Lag, records", Values: lag},
	} {
		c := titled{Title: line.Name}
		if len(labels) > 1 {
			var drawErr error
			c.SVG, drawErr = chart.Draw(labels, line)
			err = errors.Join(err, drawErr)
		}
		charts = append(charts, c)
	}
	return charts, err
}

func newest(g *plan.Graph, shown []metrics.Shown) (rows []row) {
	slices.SortStableFunc(shown, func(a, b metrics.Shown) int { return b.At.Compare(a.At) })
	for _, s := range shown[:min(len(shown), metrics.RecentRecords)] {
		codecs := g.Entrance(plan.ParseEntry(s.Step))
		if topic := g.Topic(plan.External, s.Topic); topic != nil && s.Step == "" { // it may be another version's
			codecs.Keys, codecs.Values = topic.Keys, topic.Values
		}
		rows = append(rows, row{
			At: s.At.UTC().Format(time.TimeOnly), Topic: s.Topic, Reason: printer.Escape(s.Reason),
			Key:   printer.Escape(string(printer.Decoded(s.Key, codecs.Keys.Decode, printer.Text))),
			Value: printer.Escape(string(printer.Decoded(s.Value, codecs.Values.Decode, printer.Value))),
		})
	}
	return rows
}
