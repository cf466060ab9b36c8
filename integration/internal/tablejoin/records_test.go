package tablejoin

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestTheCheckSeesWhatIsWrong(t *testing.T) {
	row, tombstone := kgo.KeyStringRecord, func(key string) *kgo.Record { return &kgo.Record{Key: []byte(key)} }
	want := InJSON(map[int]int{1: 2})
	if err := want.Check([]*kgo.Record{row("1", "1"), row("3", "1"), tombstone("3"), row("1", "2")}); err != nil {
		t.Error(err)
	}
	for name, written := range map[string][]*kgo.Record{
		"a missing row":          {row("1", "2"), tombstone("1")},
		"a stale row":            {row("1", "2"), row("1", "1")},
		"a row too many":         {row("1", "2"), row("3", "1")},
		"a tombstone for no row": {row("1", "2"), tombstone("3")},
	} {
		if want.Check(written) == nil {
			t.Errorf("%s passes", name)
		}
	}
}
