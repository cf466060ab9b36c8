package feed_test

import (
	"math"
	"testing"
	"time"

	"github.com/weirstream/weir/feed"
)

func TestZipfFollowsItsLaw(t *testing.T) {
	const draws = 100_000
	for _, n := range []int{1, 2, 30} {
		for _, exponent := range []float64{0, 0.5, 1 - 1e-12, 1, 1.2, 2, feed.MaxSkew} {
			zipf := feed.NewZipf(feed.Options{Seed: 1}.Rand(), n, exponent)
			counts, total := make([]float64, n), 0.0
			for range draws {
				counts[zipf.Next()]++
			}
			for k := range n {
				total += math.Pow(float64(k+1), -exponent)
			}
			for k, got := range counts {
				want := draws * math.Pow(float64(k+1), -exponent) / total
				if math.Abs(got-want) > 4*math.Sqrt(want)+2 {
					t.Errorf("n %d, exponent %v: rank %d came %v times, want about %.0f", n, exponent, k, got, want)
				}
			}
		}
	}
}

func TestParams(t *testing.T) {
	window, hop, k, ratio := 10*time.Second, time.Duration(0), 5, 0.5
	params := feed.Params{
		feed.NewParam(&window, "window", ""), feed.NewParam(&hop, "hop", ""),
		feed.NewParam(&k, "k", ""), feed.NewParam(&ratio, "ratio", ""),
	}
	if params[0].Default != "10s" || params[1].Default != "" {
		t.Errorf("the defaults are %q and %q", params[0].Default, params[1].Default)
	}
	if err := params.Set("Window", " 1m"); err != nil || window != time.Minute {
		t.Errorf("got %v, %v", window, err)
	}
	wantError(t, params.Set("hop", "5"), "not a duration such as")
	wantError(t, params.Set("k", "2.5"), `parameter k: "2.5" is not a whole number`)
	wantError(t, params.Set("ratio", "NaN"), "not a number")
	wantError(t, params.Set("size", "1"), "the app has window, hop, k, ratio")
	if k != 5 || ratio != 0.5 {
		t.Errorf("a refused value changed k to %d or ratio to %v", k, ratio)
	}
}
