package feed

import (
	"math"
	"math/rand/v2"
	"time"
)

// MaxSkew is the largest exponent of a [Zipf].
const MaxSkew = 5

// A Generator makes synthetic input for an app.
type Generator struct {
	// Keys and Skew are the defaults for the [Options] of those names.
	Keys int
	Skew float64
	// Rate is how many records a second such a source sends in real life. It
	// paces a demo, and spaces simulated event times. If zero, it is 1,000.
	Rate float64
	// New starts a stream. Each call of next gives one record with the event
	// time at, which never falls. The same options and times must give the same
	// records. A record's bytes are valid until the next call.
	New func(Options) (next func(at time.Time) Record)
}

// Options shape a generated stream.
type Options struct {
	// Keys is how many distinct words, plugs or symbols there are; at least 1.
	Keys int
	// Skew is the Zipf exponent of their popularity, from 0 (even) to [MaxSkew].
	Skew float64
	// Seed picks the stream.
	Seed uint64
}

// Rand returns a new source of random numbers that depends only on the seed.
func (o Options) Rand() *rand.Rand {
	return rand.New(rand.NewPCG(o.Seed, 0x9e3779b97f4a7c15))
}

// A Zipf draws ranks from 0 to n−1, rank k in proportion to 1/(k+1)^exponent,
// in constant time and memory. Unlike [rand.Zipf], it takes exponents of 1 and
// less. The method is Hörmann and Derflinger's rejection-inversion: draw from
// the area under the continuous curve, round, and reject the little that the
// curve has in excess of the bars.
type Zipf struct {
	random      *rand.Rand
	n, exponent float64
	low, high   float64 // the range of area to draw from
	squeeze     float64 // a draw this near its rank needs no further test
}

// NewZipf needs n of at least 1, and an exponent from 0 to [MaxSkew].
func NewZipf(random *rand.Rand, n int, exponent float64) *Zipf {
	z := &Zipf{random: random, n: float64(n), exponent: exponent}
	z.low, z.high = z.area(1.5)-1, z.area(z.n+0.5)
	z.squeeze = 2 - z.areaInverse(z.area(2.5)-z.height(2))
	return z
}

// Next draws a rank.
func (z *Zipf) Next() int {
	for {
		u := z.low + z.random.Float64()*(z.high-z.low)
		x := z.areaInverse(u)
		k := min(max(math.Floor(x+0.5), 1), z.n)
		if k-x <= z.squeeze || u >= z.area(k+0.5)-z.height(k) {
			return int(k) - 1
		}
	}
}

func (z *Zipf) height(x float64) float64 { return math.Pow(x, -z.exponent) }

// area is the integral of height from 1 to x.
func (z *Zipf) area(x float64) float64 {
	if q := 1 - z.exponent; q != 0 {
		return math.Expm1(q*math.Log(x)) / q
	}
	return math.Log(x)
}

func (z *Zipf) areaInverse(area float64) float64 {
	if q := 1 - z.exponent; q != 0 {
		return math.Exp(math.Log1p(max(q*area, -1)) / q)
	}
	return math.Exp(area)
}
