package apptest

import (
	"math"
	"math/big"
	"time"

	"github.com/weirstream/weir/feed"
)

// BargainIndex is the reference for the bargain index.
func BargainIndex(records []feed.Record) (rows []Row) {
	type day struct {
		date             string
		turnover, volume big.Rat
	}
	days := map[string]*day{}
	for _, r := range records {
		tick := decode[struct {
			Symbol, Type string
			TS, Size     int64
			Price        float64
		}](r.Value)
		price, size := big.NewRat(int64(math.Round(tick.Price*1e4)), 1e4), big.NewRat(tick.Size, 1)
		if price.Sign() <= 0 || size.Sign() <= 0 {
			continue
		}
		date := time.UnixMilli(tick.TS).UTC().Format(time.DateOnly)
		if days[tick.Symbol] == nil || date > days[tick.Symbol].date {
			days[tick.Symbol] = &day{date: date}
		}
		switch d := days[tick.Symbol]; {
		case date < d.date:
		case tick.Type == "trade":
			d.turnover.Add(&d.turnover, price.Mul(price, size))
			d.volume.Add(&d.volume, size)
		case d.volume.Sign() > 0:
			if exact := new(big.Rat).Quo(&d.turnover, &d.volume); price.Cmp(exact) < 0 {
				vwap, _ := exact.Float64()
				ask, _ := price.Float64()
				rows = append(rows, newRow(tick.Symbol, object{
					"symbol": tick.Symbol, "ts": tick.TS, "vwap": vwap, "ask": ask, "size": tick.Size,
					"index": math.Exp(min(vwap-ask, 600)) * float64(tick.Size),
				}))
			}
		}
	}
	return rows
}
