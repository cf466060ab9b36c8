package smartgrid_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/apps/smartgrid"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/testing/apptest"
	"github.com/weirstream/weir/processor/processortest"
)

// grid returns the app and the reference's parameters, with durations in seconds.
func grid(t *testing.T, slice, day, history, window, hop, grace int) (cli.App, apptest.Grid) {
	seconds := func(n int) time.Duration { return time.Duration(n) * time.Second }
	g := apptest.Grid{
		Slice: seconds(slice), Day: seconds(day), History: history,
		Windows: apptest.Windows{Size: seconds(window), Hop: seconds(hop), Grace: seconds(grace)},
	}
	return apptest.With(t, smartgrid.App(), g.Params()...), g
}

func TestGrandChallengeSample(t *testing.T) {
	app, g := grid(t, 10, 30, 30, 30, 10, 2)
	records := apptest.Fixture(t, app, "data/smartgrid.csv")
	rows := apptest.Output(apptest.Run(t, app, records, processortest.Partitions(7)))
	apptest.Equal(t, rows, apptest.SmartGrid(records, g))
	got := map[string]float64{}
	for _, r := range apptest.Values[struct {
		Type          string
		Start, House  int64
		Load, Percent float64
	}](rows) {
		got[r.Type]++
		got[fmt.Sprint(r.Type, " of ", r.House, " at ", r.Start)] = r.Load + r.Percent
	}
	for name, want := range map[string]float64{
		"plug-forecast": 4215, "house-forecast": 90, "outliers": 110,
		"house-forecast of 0 at 1377986460000": 3350.524842,
		"outliers of 0 at 1377986420000":       37.383178,
	} {
		if math.Abs(got[name]-want) > 1e-6 {
			t.Errorf("%s: got %v, want %v", name, got[name], want)
		}
	}
}

func TestAgreesWithReference(t *testing.T) {
	app, g := grid(t, 5, 15, 3, 20, 5, 2)
	records := apptest.Generate(app, feed.Options{Keys: 90, Skew: 1, Seed: 1}, 2400, 30*time.Millisecond)
	apptest.Disorder(records, 30, 1)
	for _, partitions := range []int{1, 7} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			apptest.Equal(t, apptest.Output(apptest.RunRoughly(t, app, records, partitions)), apptest.SmartGrid(records, g))
		})
	}
}

// The readings are late, tied, negative, far apart and from plugs with 64-bit IDs.
// One plug has so many that it fills pages.
func TestAgreesWithReferenceOnAwkwardReadings(t *testing.T) {
	for seed := range uint64(8) {
		random := feed.Options{Seed: seed}.Rand()
		pick := func(from, to int) int { return from + random.IntN(to-from+1) }
		slice, window := pick(1, 4), pick(1, 12)
		app, g := grid(t, slice, slice*pick(2, 4), pick(0, 3), window, pick(1, window), pick(0, 3))
		id := func() uint64 { return []uint64{0, 1, 33, math.MaxUint64}[random.IntN(4)] }
		var file strings.Builder
		for i := range 300 {
			at := 1_000_000 + i/10 + i/200*50 - random.IntN(2)*random.IntN(15)
			load := []float64{0, 1.5, -70 * random.Float64(), 200 * random.Float64(), 1e9 * random.Float64()}[random.IntN(5)]
			fmt.Fprintf(&file, "%d,%d,%.3f,%d,%d,%d,%d\n", i, at, load, min(random.IntN(9), 1), id(), id(), id())
			if i == 150 && seed%4 == 0 {
				file.WriteString(strings.Repeat("0,1000015,99.999,1,0,0,0\n", 2500))
			}
		}
		records := apptest.MustParse(t, app, file.String())
		t.Run(strings.Join(g.Params(), " "), func(t *testing.T) {
			apptest.Equal(t, apptest.Output(apptest.Run(t, app, records)), apptest.SmartGrid(records, g))
		})
	}
}

func TestOnlyHistoryOutlivesItsWindows(t *testing.T) {
	app, _ := grid(t, 5, 15, 0, 20, 5, 2)
	d := apptest.Run(t, app, apptest.Generate(app, feed.Options{Keys: 50}, 1000, 50*time.Millisecond), processortest.Partitions(3))
	if n := d.StoredEntries(); n > 0 {
		t.Errorf("%d entries are left", n)
	}
}

func TestLateReadingGoesToTheLateTopicOnce(t *testing.T) {
	app, _ := grid(t, 10, 30, 1, 10, 10, 2)
	d := apptest.Run(t, app, apptest.MustParse(t, app, "1,112,1,1,0,0,0\n2,99,1,1,0,0,0"))
	if late := processortest.Read(d, processortest.Late); len(late) != 1 {
		t.Errorf("got %v", late)
	}
}

func TestBadReadingsAreSkippedOrDeadLetters(t *testing.T) {
	const good = "1,1377986401,1.5,1,2,3,7"
	for line, reason := range map[string]string{
		"1,1377986401,1.5,1,2,7":       "has 6 cells",
		"1,1377986401000,1.5,1,2,3,7":  "not in seconds",
		"1,1377986401,NaN,1,2,3,7":     "NaN",
		"1,1377986401,1e13,1,2,3,7":    "not within",
		"1,1377986401,1.5,1,lamp,3,7":  "lamp",
		"1,1377986401,1.5,1,2,-3333,7": "-3333",
	} {
		apptest.ExpectDeadLetter(t, smartgrid.App(), feed.Record{Key: []byte("7"), Value: []byte(line)}, reason)
		apptest.ExpectBadRow(t, smartgrid.App(), good, line, reason)
	}
	for _, key := range [][]byte{nil, []byte("8"), []byte("07")} {
		apptest.ExpectDeadLetter(t, smartgrid.App(), feed.Record{Key: key, Value: []byte(good)}, "house")
	}
}

func TestUnusableParametersAreRefused(t *testing.T) {
	for _, param := range []string{"slice=0s", "slice=7m", "day=1m", "history=-1", "window=1ms", "hop=2h", "hop=1ms", "grace=-1s", "grace=1us"} {
		if apptest.With(t, smartgrid.App(), param).Validate() == nil {
			t.Errorf("%s was taken", param)
		}
	}
}
