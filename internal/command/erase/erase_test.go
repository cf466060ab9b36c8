package erase_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/codec"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/command/erase"
	"github.com/weirstream/weir/internal/testing/livetest"
	"github.com/weirstream/weir/internal/testing/testrig"
	"github.com/weirstream/weir/kstore"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/tables"
)

var (
	input = processor.NewTopic("input", codec.String, codec.String)
	rows  = kstore.Define("rows", codec.String, codec.String)
)

func TestThePlanSaysWhatIsOutOfReach(t *testing.T) {
	t.Parallel()
	a := livetest.New(t, testrig.Brokers(t), func(t *processor.Topology) {
		in := input.Read(t)
		tables.Count(tables.GroupBy(in.ToTable(rows), func(_, row string) string { return row }), kstore.Define("sizes", codec.String, codec.Int64))
		processor.Count(processor.KeyBy(in.Filter(func(string, string) bool { return true }), func(_, row string) int64 { return int64(len(row)) }),
			kstore.Define("lengths", codec.Int64, codec.Int64))
		processor.NewGlobalTable(t, processor.NewTopic("names", codec.String, codec.String))
	})
	a.Send("input", 0, &kgo.Record{Key: []byte("ann"), Value: []byte("tea")})
	a.Check(a.Run(config.UntilEnd))
	planned, err := erase.Prepare(a.Context(), a.Client(), a.Graph(), "ann", time.Hour)
	a.Check(err)
	var got []string
	for _, p := range planned.Places {
		got = append(got, p.Action+" "+strings.TrimPrefix(p.Name, a.AppID))
	}
	if want := "[erase rows follow sizes-groups follow sizes keep lengths keep names keep -input keep -names keep -dlq]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}

	planned, err = erase.Prepare(a.Context(), a.Client(), a.Graph(), "3", time.Hour, "lengths")
	a.Check(err)
	if want := (erase.Place{Action: erase.Keep, Kind: "values", Name: "lengths", Why: "--except"}); planned.Places[0].Name != "rows" || planned.Places[3] != want {
		t.Errorf("got %v, want it to erase rows and have %v", planned.Places, want)
	}

	a.Topology = func(t *processor.Topology) { input.Read(t).ToTable(rows) }
	_, err = erase.Prepare(a.Context(), a.Client(), a.Graph(), "ann", time.Hour)
	a.Refused(err, "that this program lacks")
}
