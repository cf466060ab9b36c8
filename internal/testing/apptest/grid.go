package apptest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirstream/weir/feed"
)

// Grid has the parameters of SmartGrid.
type Grid struct {
	Slice, Day time.Duration
	History    int
	Windows
}

// Params returns the parameters as --set takes them.
func (g Grid) Params() []string {
	return strings.Fields(fmt.Sprintf("slice=%v day=%v history=%d window=%v hop=%v grace=%v", g.Slice, g.Day, g.History, g.Size, g.Hop, g.Grace))
}

// A meter is a plug or, with only its house set, a house.
type meter struct{ house, household, plug string }

// loads are in milliwatts, by the start of a slice or a window, and then by plug.
type loads map[int64]map[meter][]float64

func (l loads) add(start int64, plug meter, load float64) {
	if l[start] == nil {
		l[start] = map[meter][]float64{}
	}
	l[start][plug] = append(l[start][plug], load)
}

// SmartGrid is the reference for both of its queries.
func SmartGrid(records []feed.Record, g Grid) []Row {
	bySlice, byWindow, watermark := loads{}, loads{}, int64(0)
	for _, r := range records {
		cells := strings.Split(string(r.Value), ",")
		at := 1000 * must(strconv.ParseInt(cells[1], 10, 64))
		watermark = max(watermark, at)
		if cells[3] != "1" {
			continue
		}
		plug, load := meter{cells[6], cells[5], cells[4]}, math.Round(1000*must(strconv.ParseFloat(cells[2], 64)))
		for _, start := range (Windows{g.Slice, g.Slice, g.Grace}).open(at, watermark) {
			bySlice.add(start, plug, load)
		}
		for _, start := range g.open(at, watermark) {
			byWindow.add(start, plug, load)
		}
	}
	return append(g.forecasts(bySlice), g.outliers(byWindow)...)
}

func (g Grid) forecasts(bySlice loads) (rows []Row) {
	averages := map[int64]map[meter]float64{}
	for start, plugs := range bySlice {
		averages[start] = map[meter]float64{}
		for plug, loads := range plugs {
			for _, load := range loads {
				averages[start][plug] += load / 1000 / float64(len(loads))
			}
			averages[start][meter{house: plug.house}] += averages[start][plug]
		}
	}
	for start, meters := range averages {
		target := start + 2*g.Slice.Milliseconds()
		for m, load := range meters {
			var earlier []float64
			for days := range int64(g.History) {
				if average, ok := averages[target-(days+1)*g.Day.Milliseconds()][m]; ok {
					earlier = append(earlier, average)
				}
			}
			if len(earlier) > 0 {
				load = (load + median(earlier)) / 2
			}
			row := object{"type": "house-forecast", "start": target, "house": id(m.house), "load": load}
			if m.plug != "" {
				row["type"], row["household"], row["plug"] = "plug-forecast", id(m.household), id(m.plug)
			}
			rows = append(rows, newRow(m.house, row))
		}
	}
	return rows
}

func (g Grid) outliers(byWindow loads) (rows []Row) {
	for start, plugs := range byWindow {
		overall := median(slices.Concat(slices.Collect(maps.Values(plugs))...))
		reporting, above := map[string]float64{}, map[string]float64{}
		for plug, loads := range plugs {
			reporting[plug.house]++
			if median(loads) > overall {
				above[plug.house]++
			}
		}
		for house := range reporting {
			rows = append(rows, newRow(house, object{
				"type": "outliers", "start": start, "end": start + g.Size.Milliseconds(), "house": id(house),
				"percent": 100 * above[house] / reporting[house],
			}))
		}
	}
	return rows
}

func id(digits string) uint64 { return must(strconv.ParseUint(digits, 10, 64)) }

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
