//go:build integration

package ingest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// A command is `weir load` of numbered lines, on Apache Kafka.
type command struct {
	*testing.T
	brokers []string
	appID   string
	lines   int
}

func newCommand(t *testing.T, lines int) *command {
	c := &command{t, testrig.Kafka(t), testrig.AppID(t), lines}
	testrig.CreateTopic(t, c.brokers, c.appID+"-input", 4)
	return c
}

// start has a copy of the file at a new path each time, as another machine would.
func (c *command) start(flags ...string) *testrig.Process {
	var text strings.Builder
	for n := range c.lines {
		fmt.Fprintln(&text, n)
	}
	args := []string{"load", "wordcount", testrig.File(c, text.String()), "--app-id", c.appID, "--brokers", strings.Join(c.brokers, ",")}
	return testrig.Start(c, testrig.Build(c, "./cmd/weir"), append(args, flags...)...)
}

func (c *command) awaitCommitted(records int) {
	reader := testrig.Client(c, c.brokers, kgo.ConsumeTopics(c.appID+"-input"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	defer reader.Close()
	ctx, cancel := context.WithTimeout(c.Context(), livetest.Patience)
	defer cancel()
	for records > 0 {
		fetches := reader.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			c.Fatal(err)
		}
		records -= fetches.NumRecords()
	}
}

func (c *command) finishAndExpectEachLineOnce() {
	last := c.start()
	if code := last.Wait(livetest.Patience); code != 0 {
		c.Fatalf("the load exited with %d:\n%s", code, last.Stderr())
	}
	records, times := testrig.ReadTopic(c, c.brokers, c.appID+"-input"), make([]int, c.lines)
	for _, r := range records {
		n, _ := strconv.Atoi(string(r.Value))
		times[n]++
	}
	if slices.Min(times) != 1 || slices.Max(times) != 1 {
		c.Errorf("%d lines made %d records", c.lines, len(records))
	}
}

func TestALoadThatIsKilledAndRunAgainWritesEachLineOnce(t *testing.T) {
	c := newCommand(t, 100)
	for _, records := range []int{10, 20} {
		load := c.start("--rate", "10")
		c.awaitCommitted(records)
		load.Kill()
	}
	c.finishAndExpectEachLineOnce()
}

func TestALoadThatIsKilledInATransactionLeavesNoneOfItsRecords(t *testing.T) {
	c := newCommand(t, 300_000)
	admin, load := testrig.Admin(t, c.brokers), c.start("--rate", "10000")
	c.awaitCommitted(1)
	isOpen := func() bool {
		listed, _ := admin.ListTransactions(t.Context(), nil, []string{"Ongoing"})
		return slices.ContainsFunc(listed.TransactionalIDs(), func(id string) bool { return strings.HasPrefix(id, c.appID) })
	}
	testrig.Eventually(t, livetest.Patience, func() error {
		load.Freeze()
		before, after := isOpen(), isOpen() // the first look may come before a commit that is on its way
		if !before || !after {
			load.Thaw()
			return errors.New("no transaction is open")
		}
		return nil
	})
	load.Kill()
	c.finishAndExpectEachLineOnce()
}
