package cli

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
)

func TestStatusAndDescribeSayWhyAnInputIsCarried(t *testing.T) {
	s := newShell(t).withBroker()
	s.apps = []App{{Name: "joins", Topology: func(t *processor.Topology) {
		read := func(name string) processor.Stream[string, string] {
			return processor.NewTopic(name, codec.String, codec.String).Read(t)
		}
		processor.Count(read("narrow").Merge(read("wide")), kstore.Define("counts", codec.String, codec.Int64))
	}}}
	const id = "joins"
	testrig.CreateTopic(t, s.brokers(), id+"-narrow", 2)
	testrig.CreateTopic(t, s.brokers(), id+"-wide", 3)
	for _, key := range strings.Fields("a b c d e f g h") {
		testrig.Produce(t, s.brokers(), id+"-wide", kgo.KeyStringRecord(key, "v"))
	}
	s.ok("run", "joins", "--until-end")
	const why = "it has 2 partitions, and the state that it meets has 3"
	for command, phrases := range map[string][]string{
		"status":   {`{"carried":"` + id + `-narrow","through":"` + id + `-narrow-carried-repartition","why":"` + why + `"}`},
		"describe": {"carried through " + id + "-narrow-carried-repartition: " + why, "direct: its keys are placed by murmur2\n"},
	} {
		printed := s.ok(command, "joins")
		for _, phrase := range phrases {
			if !strings.Contains(printed, phrase) {
				t.Errorf("%s lacks %q:\n%s", command, phrase, printed)
			}
		}
	}
}
