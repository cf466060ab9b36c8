package replay

import (
	"context"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/command/tail"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/plan"
)

// isRewound reports whether --from applies to a topic. With the state kept, the app would
// not pass over its own records.
func (p *Plan) isRewound(t *plan.Topic) bool {
	return t.IsInput() && !t.IsReference() && (!p.KeepState || !t.IsReadBack())
}

// resolve returns where each input that moves will be read from.
func (p *Plan) resolve(ctx context.Context, bounds kafka.Bounds) (starts kafka.Offsets, err error) {
	rewound := p.graph.TopicsWhere(p.isRewound)
	switch start := p.From.Start; {
	case start.Latest:
		starts, err = kafka.Ends(ctx, p.cluster, rewound)
	case !start.Time.IsZero():
		starts, err = kafka.OffsetsAfter(ctx, p.cluster, rewound, start.Time)
	default:
		starts, err = kafka.Starts(ctx, p.cluster, rewound)
	}
	if err == nil {
		err = p.applyListed(starts, bounds)
	}
	if err != nil || p.KeepState {
		return starts, err
	}
	for _, t := range p.graph.TopicsWhere((*plan.Topic).IsReference) {
		starts[t] = bounds.Starts[t]
	}
	return starts, nil
}

func (p *Plan) applyListed(starts kafka.Offsets, bounds kafka.Bounds) error {
	listed := map[*int64]bool{}
	for _, offset := range p.From.Offsets {
		t, err := p.topicOf(offset)
		if err != nil {
			return err
		}
		if offset.Partition >= t.Partitions {
			return refuse("--from names partition %d, but those of %s are 0 to %d", offset.Partition, t.Kafka, t.Partitions-1)
		}
		start := &starts[t][offset.Partition]
		switch first, end := bounds.Starts[t][offset.Partition], bounds.Ends[t][offset.Partition]; {
		case listed[start]:
			return refuse("--from names partition %d of %s twice", offset.Partition, t.Kafka)
		case offset.At < first || offset.At > end:
			return refuse("--from names offset %d, but partition %d of %s can be read from %d to %d", offset.At, offset.Partition, t.Kafka, first, end)
		}
		*start, listed[start] = offset.At, true
	}
	return nil
}

// topicOf takes the topology's name for an input or Kafka's, or none if there is
// only one to choose from.
func (p *Plan) topicOf(offset tail.Offset) (*plan.Topic, error) {
	rewound := p.graph.TopicsWhere(p.isRewound)
	fromOutside := slices.DeleteFunc(slices.Clone(rewound), (*plan.Topic).IsReadBack)
	if offset.Topic == "" && len(fromOutside) == 1 {
		return fromOutside[0], nil
	}
	if i := slices.IndexFunc(rewound, func(t *plan.Topic) bool {
		return offset.Topic == t.Name || offset.Topic == t.Kafka || offset.Topic == "" && len(rewound) == 1
	}); i >= 0 {
		return rewound[i], nil
	}
	var names []string
	for _, t := range rewound {
		names = append(names, t.Name)
	}
	if len(names) == 0 {
		return nil, refuse("--from lists offsets, but the app's inputs are all tables, which are read in full: give --from earliest")
	}
	return nil, refuse("--from needs TOPIC/PARTITION:OFFSET, where TOPIC is %s; tables and global stores are read in full", strings.Join(names, " or "))
}
