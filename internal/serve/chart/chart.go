// Package chart draws line charts as SVG, for the dashboard and the benchmark's report.
package chart

import (
	"cmp"
	"html/template"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/go-analyze/charts"
)

// A Line has a value for each label.
type Line struct {
	Name   string
	Values []float64
}

// OrGap returns a value for a line, which has a gap where there is none.
func OrGap(value *float64) float64 { return *cmp.Or(value, new(charts.GetNullValue())) }

// A longer line is a time series, whose labels are wide.
const mostLabels, timeLabels = 6, 4

var theme = charts.MakeTheme(charts.ThemeOption{
	BackgroundColor: charts.ColorTransparent, TextColor: charts.ColorFromHex("#5b6675"),
	AxisStrokeColor: charts.ColorFromHex("#b8c0cc"), AxisSplitLineColor: charts.ColorFromHex("#e7eaef"),
	SeriesColors: []charts.Color{charts.ColorFromHex("#1668b8"), charts.ColorFromHex("#d9730d"), charts.ColorFromHex("#2b8a57"), charts.ColorFromHex("#8a4fb8")},
})

// Draw returns a chart from zero up. The library escapes its text.
func Draw(labels []string, lines ...Line) (template.HTML, error) {
	var series charts.LineSeriesList
	highest := 0.0
	for _, line := range lines {
		series = append(series, charts.LineSeries{Name: line.Name, Values: line.Values})
		for _, value := range line.Values {
			if value != charts.GetNullValue() {
				highest = max(highest, value)
			}
		}
	}
	options := charts.NewLineChartOptionWithSeries(series)
	font := charts.FontStyle{FontSize: 9}
	options.Theme, options.Padding, options.LineStrokeWidth = theme, charts.NewBoxEqual(8), 1.6
	options.Legend = charts.LegendOption{Show: new(len(lines) > 1), FontStyle: font}
	options.XAxis = charts.XAxisOption{Labels: labels, LabelCount: len(labels), LabelFontStyle: font, BoundaryGap: new(len(labels) <= mostLabels)}
	options.YAxis = []charts.YAxisOption{{Min: new(0.0), LabelCount: 5, LabelFontStyle: font, PreferNiceIntervals: new(true), ValueFormatter: Short}}
	if highest == 0 {
		options.YAxis[0].Max = new(4.0)
	}
	if len(labels) > mostLabels {
		options.Symbol, options.XAxis.LabelCount = charts.Symbol{Shape: charts.SymbolNone}, timeLabels
	}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: 420, Height: 190, Theme: theme})
	if err := painter.LineChart(options); err != nil {
		return "", err
	}
	svg, err := painter.Bytes()
	return template.HTML(svg), err
}

// Short writes a number in a few characters, as 12.5k.
func Short(n float64) string {
	if n < 100 {
		return humanize.FtoaWithDigits(n, 2)
	}
	return strings.ReplaceAll(humanize.SIWithDigits(math.Round(n), 1, ""), " ", "")
}
