package bargainindex

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/weirstream/weir/feed"
)

// generate makes a market in which about one tick in five is a trade. Each
// symbol's price swings slowly about a level of its own, and asks lie a little
// above it.
func generate(options feed.Options) func(time.Time) feed.Record {
	random := options.Rand()
	ranks := feed.NewZipf(random, options.Keys, options.Skew)
	var symbol, value []byte
	return func(at time.Time) feed.Record {
		rank := ranks.Next()
		cents := fairCents(options.Seed, rank, at) + random.Int64N(3) - 1
		action, size := trade, 100*(1+int64(4*random.ExpFloat64()))
		if random.IntN(5) > 0 {
			action, size, cents = quote, size/100, cents+1+random.Int64N(3)
		}
		symbol = appendSymbol(symbol[:0], rank)
		value = append(append(value[:0], `{"symbol":"`...), symbol...)
		value = strconv.AppendInt(append(value, `","ts":`...), at.UnixMilli(), 10)
		value = append(append(value, `,"type":"`...), action...)
		value = strconv.AppendFloat(append(value, `","price":`...), float64(cents)/100, 'f', -1, 64)
		value = append(strconv.AppendInt(append(value, `,"size":`...), size, 10), '}')
		return feed.Record{Key: symbol, Value: value}
	}
}

// fairCents keeps no state, so any number of symbols takes no memory.
func fairCents(seed uint64, rank int, at time.Time) int64 {
	traits := rand.NewPCG(seed, uint64(rank))
	level, period := float64(500+traits.Uint64()%20_000), float64(60_000+traits.Uint64()%600_000)
	return int64(level * (1 + 0.005*math.Sin(2*math.Pi*float64(at.UnixMilli())/period)))
}

// appendSymbol gives each rank its own three or more capitals.
func appendSymbol(dst []byte, rank int) []byte {
	for letters := 0; letters < 3 || rank > 0; letters++ {
		dst, rank = append(dst, byte('A'+rank%26)), rank/26
	}
	return dst
}
