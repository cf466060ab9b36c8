package formats

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/feed"
	"github.com/weirstream/weir/internal/move"
	"github.com/weirstream/weir/internal/plan"
)

// In these tests a move is the first thing that today's code does to a sample.

// following is how many records come after a sample's.
const following = 300

// unbroken returns the results of a new app on a sample's input and the records that follow.
func unbroken(t *testing.T, of subject, rest []feed.Record) []string {
	c := newCluster(t, of)
	for _, topic := range c.Bound(of.Topology).TopicsWhere(func(t *plan.Topic) bool { return t.IsInput() || t.Feeds != nil }) {
		c.Kafka.Create(topic.Kafka, 2, false)
	}
	before, _ := of.load()
	for _, r := range before {
		if r.Topic != "" {
			c.produce(of.Name+"-"+r.Topic, r)
		}
	}
	c.send(before)
	c.send(rest)
	return c.drain()
}

// A journey takes a sample's state somewhere, and sends the rest of the input.
type journey func(c *cluster, rest []feed.Record)

func grownAndRescaled(c *cluster, rest []feed.Record) {
	c.send(rest[:20])
	c.Run(time.Second)
	c.Kafka.Grow(c.input(), 5)
	c.send(rest[20:40])
	_, err := c.rescale(0)
	c.Check(err)
	c.send(rest[40:])
}

func rescaledTo(partitions int32) journey {
	return func(c *cluster, rest []feed.Record) {
		_, err := c.rescale(partitions)
		c.Check(err)
		c.send(rest)
	}
}

func restoredAs(id string) journey {
	return func(c *cluster, rest []feed.Record) {
		saved := c.save()
		if id != "" {
			c.takeOver(id)
		}
		_, err := c.Move(c.of.Topology, move.Options{Cut: saved})
		c.Check(err)
		c.send(rest)
	}
}

func expectUnbroken(t *testing.T, of subject, stored *sample, place func([]byte, int32) int32) {
	_, rest := of.load()
	rest = rest[:following]
	want := unbroken(t, of, rest)
	journeys := map[string]journey{"up": grownAndRescaled, "down": rescaledTo(1), "restored": restoredAs(""), "restored as another": restoredAs("another")}
	if of.Name == "operators" { // its input has state of its tasks
		journeys["up"] = rescaledTo(5)
	}
	for name, travel := range journeys {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, of)
			c.place = place
			c.load(stored)
			travel(c, rest)
			if got := c.drain(); len(want) == 0 || !slices.Equal(got, want) {
				t.Errorf("it has %d results, of which these are wrong:\n%s\nand it lacks:\n%s", len(got), without(got, want), without(want, got))
			}
		})
	}
}

func without(rows, others []string) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
	return strings.Join(rows[:min(len(rows), 20)], "\n")
}

func TestASampleIsRescaledSavedAndRestored(t *testing.T) {
	eachSample(t, func(t *testing.T, app subject, stored *sample) {
		t.Parallel()
		expectUnbroken(t, app, stored, murmur2)
	})
}

func TestASamplesStateOfATaskIsRefusedByName(t *testing.T) {
	c := newCluster(t, subjects[0])
	c.load(readSample(t, "testdata/v1/operators.json.gz"))
	c.Kafka.Grow(c.input(), 3)
	_, err := c.rescale(0)
	c.wantRefusal(err, `the store "batches`, "belong to a task")
}

// ownPartitioner placed the input of the samples in the folder of that name.
func ownPartitioner(key []byte, partitions int32) int32 {
	return int32(key[len(key)-1]) / 2 % partitions
}

func TestStateThatAPartitionerOfTheUsersOwnPlacedIsMoved(t *testing.T) {
	for _, app := range []subject{{keyed(), 12, 100 * time.Millisecond}, subjects[4], subjects[5]} {
		t.Run(app.Name, func(t *testing.T) {
			t.Parallel()
			stored := readSample(t, filepath.Join("testdata", "v1", "own-partitioner", app.Name+".json.gz"))
			c := newCluster(t, app)
			c.load(stored)
			c.wantRefusal(c.RunApp(app.Topology, config.UntilEnd), "partitioner of their own", "`rescale`")
			expectUnbroken(t, app, stored, ownPartitioner)
		})
	}
}

func (c *cluster) wantRefusal(err error, phrases ...string) {
	c.T.Helper()
	if err == nil || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(err.Error(), phrase) }) {
		c.T.Errorf("got %v, want a refusal with %q", err, phrases)
	}
}
