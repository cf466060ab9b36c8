package bargainindex

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/apps/internal/field"
)

const (
	// Prices are reckoned in whole units of 1/10,000.
	unitsPerPrice = 10_000
	// Up to maxPrice, a float64 tells every such unit from the next.
	maxPrice = 1e11
)

// A tick is a trade, or the asking side of a quote.
type tick struct {
	Symbol string    `json:"symbol"`
	Time   field.Int `json:"ts"`
	Type   kind      `json:"type"`
	Price  float64   `json:"price"`
	Size   field.Int `json:"size"`
}

func (t *tick) check() error {
	switch {
	case t.Symbol == "":
		return errors.New(`the tick has no "symbol"`)
	case !t.Time.Given:
		return errors.New(`the tick has no "ts"`)
	case t.Type == "":
		return errors.New(`the tick has no "type"`)
	case t.Price > maxPrice:
		return fmt.Errorf("the price %g is over the limit of %g", t.Price, maxPrice)
	}
	return nil
}

func (t *tick) priceUnits() int64 { return int64(math.Round(max(t.Price, 0) * unitsPerPrice)) }

type kind string

const trade, quote kind = "trade", "quote"

// UnmarshalText takes any letter case, and allocates no string.
func (k *kind) UnmarshalText(text []byte) error {
	for _, known := range [...]kind{quote, trade} {
		if bytes.EqualFold(text, []byte(known)) {
			*k = known
			return nil
		}
	}
	return fmt.Errorf("the type is %.40q, not %q or %q", text, trade, quote)
}
