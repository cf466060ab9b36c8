package scalar

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/weirstream/weir/sql/internal/types"
)

var errBadBound = errors.New("the bound must be from 1 to 2147483647")

var randomRules = map[string]rule{
	"RAND": taking(func(c *call) (*Expr, error) {
		return random(c, types.DoubleType, len(c.args) == 1, func(g *generator, _ value) (value, error) { return types.FloatValue(g.float()), nil }), nil
	}, optional(anInteger)),
	"RAND_INTEGER": taking(func(c *call) (*Expr, error) {
		c.failsIf(true)
		return random(c, types.IntType, len(c.args) == 2, func(g *generator, bound value) (value, error) {
			if bound.N < 1 || bound.N > math.MaxInt32 {
				return types.Null, errBadBound
			}
			return value{N: g.below(bound.N)}, nil
		}), nil
	}, anInteger, optional(anInteger)),
	"UUID": taking(func(c *call) (*Expr, error) {
		c.traits = Volatile
		return c.strict(types.Sized(types.Char, 36), func(*operands) (value, error) {
			var id [16]byte
			rand.Read(id[:])
			id[6], id[8] = id[6]&0x0F|0x40, id[8]&0x3F|0x80 // version 4
			return textValue(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])), nil
		}), nil
	}),
}

// random gives each task a sequence of its own. A seed that is no constant starts a new one for each row.
func random(c *call, result *types.Type, seeded bool, draw func(g *generator, last value) (value, error)) *Expr {
	c.traits |= Volatile
	seed, fixed := c.constant(0)
	return c.build(result, func(args []Eval) Eval {
		g := newGenerator(seed.N)
		if !seeded {
			var noise [8]byte
			rand.Read(noise[:])
			g = newGenerator(int64(binary.LittleEndian.Uint64(noise[:])))
		}
		return func(in *Input) (value, error) {
			var values [2]value
			for i, arg := range args {
				v, err := arg(in)
				if err != nil || v.Null {
					return types.Null, err
				}
				values[i] = v
			}
			if seeded && !fixed {
				g = newGenerator(values[0].N)
			}
			v, err := draw(&g, values[max(len(args)-1, 0)])
			if err != nil {
				return types.Null, c.failure(err, result, values[:len(args)]...)
			}
			return v, nil
		}
	})
}

// A generator is the one that java.util.Random specifies, so a seed gives the numbers that it gives in Flink.
type generator int64

const generatorFactor, generatorBits = 0x5DEECE66D, 48

func newGenerator(seed int64) generator { return generator(seed ^ generatorFactor) }

func (g *generator) bits(count int) int64 {
	*g = (*g*generatorFactor + 11) & (1<<generatorBits - 1)
	return int64(*g) >> (generatorBits - count)
}

func (g *generator) float() float64 { return float64(g.bits(26)<<27+g.bits(27)) / (1 << 53) }

func (g *generator) below(bound int64) int64 {
	if bound&(bound-1) == 0 {
		return bound * g.bits(31) >> 31
	}
	for {
		n := g.bits(31)
		if n-n%bound+bound <= 1<<31 { // the last, short run would favour low numbers
			return n % bound
		}
	}
}
