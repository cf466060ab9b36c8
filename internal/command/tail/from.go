package tail

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// From says where reading begins. The zero value is the earliest record.
type From struct {
	Start config.Start
	// Offsets override Start for the partitions that they name.
	Offsets []Offset
}

// An Offset is a place in a partition. An empty Topic stands for any.
type Offset struct {
	Topic     string
	Partition int32
	At        int64
}

var offsetPattern = regexp.MustCompile(`^\s*(?:([\w.-]+)/)?(\d{1,9}):(\d{1,18})\s*$`)

// ParseFrom reads "earliest", "latest", an RFC 3339 time, or a list such as
// "0:120,orders/1:97".
func ParseFrom(text string) (From, error) {
	var from From
	if from.Start.UnmarshalText([]byte(text)) == nil {
		return from, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		parts := offsetPattern.FindStringSubmatch(item)
		if parts == nil {
			return From{}, fmt.Errorf("%q is not earliest, latest, a time such as 2026-01-31T09:00:00Z, or PARTITION:OFFSET,…", text)
		}
		partition, _ := strconv.ParseInt(parts[2], 10, 32) // the pattern bounds both
		at, _ := strconv.ParseInt(parts[3], 10, 64)
		from.Offsets = append(from.Offsets, Offset{parts[1], int32(partition), at})
	}
	return from, nil
}

// Resolve returns where each partition of one of a graph's inputs is to be read from.
func (f *From) Resolve(ctx context.Context, cluster kafka.Cluster, g *plan.Graph, t *plan.Topic) (_ []int64, err error) {
	var starts kafka.Offsets
	switch topics := []*plan.Topic{t}; {
	case f.Start.Latest:
		starts, err = kafka.Ends(ctx, cluster, topics)
	case !f.Start.Time.IsZero():
		starts, err = kafka.OffsetsAfter(ctx, cluster, topics, f.Start.Time)
	default:
		starts, err = kafka.Starts(ctx, cluster, topics)
	}
	if err != nil {
		return nil, err
	}
	inputs := g.TopicsWhere((*plan.Topic).IsInput)
	for _, offset := range f.Offsets {
		i := slices.IndexFunc(inputs, func(t *plan.Topic) bool {
			return offset.Topic == t.Name || offset.Topic == t.Kafka || offset.Topic == "" && len(inputs) == 1
		})
		switch {
		case i < 0 || offset.Partition >= inputs[i].Partitions:
			return nil, kafka.Permanent{Err: fmt.Errorf("no input has the partition %s/%d: give TOPIC/PARTITION:OFFSET", offset.Topic, offset.Partition)}
		case inputs[i] == t:
			starts[t][offset.Partition] = offset.At
		}
	}
	return starts[t], nil
}
