package bench

import (
	_ "embed"
	"encoding/json"
	"errors"
	"html/template"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/weirstream/weir/internal/serve/chart"
)

//go:embed report.html
var reportTemplate string

var thousands = regexp.MustCompile(`000\b`)

// A Report is an experiment's results so far.
type Report struct {
	App      string   `json:"app"`
	Broker   string   `json:"broker"`
	Machine  string   `json:"machine"`
	Steady   string   `json:"steady"`
	Defaults Cell     `json:"defaults"`
	Results  []Result `json:"results"`
}

type plotted struct {
	Title  string
	Charts []plot
}

type plot struct {
	Title string
	SVG   template.HTML
}

// Write puts results.json and report.html in a folder.
func (r *Report) Write(dir string, series []Series) error {
	var plots []plotted
	for _, s := range series {
		p, err := r.plot(s)
		if err != nil {
			return err
		}
		if len(p.Charts) > 0 {
			plots = append(plots, p)
		}
	}
	var page strings.Builder
	pageErr := template.Must(template.New("").Funcs(template.FuncMap{"short": chart.Short}).Parse(reportTemplate)).Execute(&page, struct {
		*Report
		Plots []plotted
	}{r, plots})
	text, err := json.MarshalIndent(r, "", "  ")
	return errors.Join(pageErr, err,
		os.WriteFile(filepath.Join(dir, "results.json"), append(text, '\n'), 0o644),
		os.WriteFile(filepath.Join(dir, "report.html"), []byte(page.String()), 0o644))
}

// plot leaves out the cells that have not run yet.
func (r *Report) plot(s Series) (p plotted, err error) {
	var (
		labels []string
		rows   []Row
	)
	for _, place := range s.Cells {
		if place < len(r.Results) {
			labels, rows = append(labels, thousands.ReplaceAllString(r.Results[place].Cell[s.Knob], "k")), append(rows, r.Results[place].Row())
		}
	}
	line := func(name string, of func(Row) *float64) chart.Line {
		l := chart.Line{Name: name}
		for _, row := range rows {
			l.Values = append(l.Values, chart.OrGap(of(row)))
		}
		return l
	}
	add := func(title string, lines ...chart.Line) {
		svg, drawErr := chart.Draw(labels, lines...)
		p.Charts, err = append(p.Charts, plot{title, svg}), errors.Join(err, drawErr)
	}
	p.Title = s.Title
	if len(rows) < 2 {
		return p, nil
	}
	add("Latency, ms", line("p50", func(r Row) *float64 { return r.P50 }), line("p99", func(r Row) *float64 { return r.P99 }), line("p99.9", func(r Row) *float64 { return r.P999 }))
	add("Records a second", line("", func(r Row) *float64 { return &r.Records }))
	add("Cores", line("", func(r Row) *float64 { return &r.Cores }))
	add("Recovery, ms", line("output resumes", func(r Row) *float64 { return r.Output }), line("backlog gone", func(r Row) *float64 { return &r.Backlog }))
	return p, err
}
