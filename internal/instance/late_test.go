//go:build integration

package instance_test

import (
	"maps"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/processor"
)

func lateOffsetCommit(a *app, proxy *testrig.Proxy) {
	a.define = func(t *processor.Topology) {
		lines := input.Read(t).Filter(func(_, line string) bool { return line != "" })
		processor.Aggregate(words(lines), counts, processor.Sum).To(output)
	}
	awaitCounts := func() { a.await("the counts", func() bool { return maps.Equal(a.totals(), a.want) }) }
	send := func(line string) { // to one partition
		record := a.enter(line)
		record.Key = []byte("key")
		testrig.Produce(a.t, a.brokers, a.topic("input"), record)
	}
	i := a.start(func(s *config.Settings) { s.KeepPlace = true })
	send("a b")
	a.awaitTopic("output")
	awaitCounts()
	time.Sleep(time.Second) // for the commits that follow from it
	trap := proxy.HoldRequest(kmsg.OffsetCommit)
	send("")
	trap.Wait(a.t)
	send("a b")
	awaitCounts()
	trap.Release()
	time.Sleep(time.Second) // for it to arrive
	i.stop()
	a.runToEnd()
	a.expectCounts(a.want)
}

func lateChangelogWrite(a *app, proxy *testrig.Proxy) {
	a.settings.Guarantee, a.settings.SessionTimeout = config.AtLeastOnce, 3*time.Second
	frozen := a.spawn("silentAtThree")
	a.warmUp()
	// The first commit is the shuffle's, and the second has only the changelog's record.
	shuffled, counted := proxy.HoldRequest(kmsg.Produce), proxy.HoldRequest(kmsg.Produce)
	a.send("a")
	shuffled.Wait(a.t)
	shuffled.Release()
	counted.Wait(a.t)
	frozen.Freeze()

	successor := a.start()
	a.send(strings.Repeat("a ", 300))
	a.await("the successor's count", func() bool { return a.lastCounts()["a"] >= a.want["a"] })
	counted.Release()
	frozen.Thaw()
	a.awaitPhrase(frozen.Stderr, "the group went on without this instance")
	frozen.Kill()
	successor.stop()
	a.send("a")
	a.runToEnd()
	a.expectGuarantee(config.AtLeastOnce)
}
