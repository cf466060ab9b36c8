//go:build integration

package chaos

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestScalingFromOneToThreeToTwoWithKills(t *testing.T) {
	brokers, random := testrig.Kafka(t), rand.New(rand.NewPCG(*seed, 0))
	f := newFleet(t, brokers, brokers, "wordcount")
	stopLoad := f.load(line)
	killTwice := func() {
		for _, loseDisk := range []bool{false, true} {
			f.awaitProgress()
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			victim := f.members[random.IntN(len(f.members))]
			victim.process.Kill()
			if loseDisk {
				victim.wipe()
			}
			victim.start()
		}
	}

	f.add(t.TempDir())
	killTwice()

	f.add(t.TempDir())
	f.add(t.TempDir())
	killTwice() // whatever the rebalance is doing
	f.awaitSpread()
	killTwice()

	f.members[0].process.Kill()
	f.members = f.members[1:]
	killTwice()
	f.awaitSpread()

	stopLoad()
	f.drain()
	f.checkWordCount()
}
