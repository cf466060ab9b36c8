package instance_test

import (
	"strings"
	"testing"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestInstancesThatStartTogetherMigrateOnce(t *testing.T) {
	a, disk := newApp(t), onDisk(t.TempDir())
	a.send(distinct(500)...)
	a.runToEnd(disk)

	tallies := kstore.Define("tallies", codec.JSON[string](), codec.Varint, kstore.MigrateFrom(counts))
	a.define = func(t *processor.Topology) {
		lines := input.Read(t)
		lines.To(echo)
		processor.Aggregate(words(lines), tallies, processor.Sum).To(output)
	}
	a.send(distinct(600)...)
	runs := []*run{a.start(disk), a.start(), a.start()}
	a.awaitBalance(len(runs))
	a.awaitExact()
	migrations := 0
	for _, i := range runs {
		i.stop()
		migrations += strings.Count(i.logged(), "the state has been migrated")
	}
	if migrations != 1 {
		t.Errorf("it has migrated %d times", migrations)
	}
}
