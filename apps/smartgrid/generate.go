package smartgrid

import (
	"math/rand/v2"
	"time"

	"github.com/weirstream/weir/feed"
)

const (
	minHouses         = 40
	maxPlugsPerHouse  = 60
	plugsPerHousehold = 8
)

// generate makes a grid like the challenge's: 40 houses, whose plugs each send their
// work and then their load. With no skew the plugs take turns.
func generate(options feed.Options) func(time.Time) feed.Record {
	random := options.Rand()
	ranks := feed.NewZipf(random, options.Keys, options.Skew)
	keys := uint64(options.Keys)
	houses := max(minHouses, keys/maxPlugsPerHouse)
	var (
		count, rank uint64
		record      feed.Record
	)
	return func(at time.Time) feed.Record {
		count++
		r := reading{id: count, seconds: at.Unix(), property: propertyLoad}
		if count%2 == 1 {
			r.property, rank = propertyWork, count/2%keys
			if options.Skew > 0 {
				rank = uint64(ranks.Next())
			}
		}
		r.plugID = plugID{rank % houses, rank / houses / plugsPerHousehold, rank / houses % plugsPerHousehold}
		device := newAppliance(options.Seed, rank)
		if r.property == propertyWork {
			r.value = device.wattHours(r.seconds)
		} else {
			r.value = device.milliwatts(r.seconds, random)
		}
		record = r.record(record)
		return record
	}
}

// An appliance is on for a part of each cycle. It follows from the seed and the
// plug alone, so any number of plugs takes no memory.
type appliance struct {
	on, standby          int64 // milliwatts
	cycle, onFor, offset int64 // seconds
}

func newAppliance(seed, rank uint64) appliance {
	traits := rand.NewPCG(seed, rank)
	below := func(n int64) int64 { return int64(traits.Uint64() % uint64(n)) }
	a := appliance{on: 5_000 + below(10_000<<below(9)), standby: below(2) * below(4_000), cycle: 120 + below(7200)}
	a.onFor, a.offset = below(a.cycle), below(a.cycle)
	return a
}

func (a appliance) milliwatts(seconds int64, random *rand.Rand) int64 {
	level := a.standby
	if (seconds+a.offset)%a.cycle < a.onFor {
		level = a.on
	}
	return level - level/20 + random.Int64N(level/10+1)
}

// wattHours is the meter, which starts again every thirty days.
func (a appliance) wattHours(seconds int64) int64 {
	return a.on * a.onFor / a.cycle * (seconds % (30 * 24 * 3600)) / 3_600_000
}
