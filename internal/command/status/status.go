// Package status says how an app stands, from what Kafka knows. It needs no
// instance to be running, and changes nothing.
package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/group"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/kafka/franz"
	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/wire"
	"github.com/weirstream/weir/internal/wire/record"
)

// A Report is an app at one time.
type Report struct {
	App     App
	Members []Member
	Carried []Carried
	Inputs  []Input
}

// App is the whole group.
type App struct {
	App string `json:"app"`
	// State is running, rebalancing, stopped or replaying.
	State   string `json:"state"`
	Members int    `json:"members"`
	Tasks   int    `json:"tasks"`
	// Lag is that of the app's inputs, without its repartitions.
	Lag int64 `json:"lag"`
	// DeadLetters counts those of this generation, resent or not.
	DeadLetters int64 `json:"deadLetters"`
	// Failing says that one of its partitions is.
	Failing bool `json:"failing"`
}

// A Member is one instance.
type Member struct {
	Member  string `json:"member"`
	Host    string `json:"host"`
	Active  int    `json:"active"`
	Standby int    `json:"standby"`
	// Topology is a fingerprint, which differs between members during an upgrade.
	Topology string `json:"topology"`
}

// A Carried is an input that takes a hop to its keys' homes.
type Carried struct {
	Carried string `json:"carried"`
	Through string `json:"through"`
	Why     string `json:"why"`
}

// An Input is one partition that a task reads.
type Input struct {
	Task      string   `json:"task"`
	Topic     string   `json:"topic"`
	Partition int32    `json:"partition"`
	Owner     *string  `json:"owner"`
	Standbys  []string `json:"standbys"`
	Committed *int64   `json:"committed"`
	End       int64    `json:"end"`
	// Lag counts offsets, which include transactions' markers.
	Lag       int64      `json:"lag"`
	Watermark *time.Time `json:"watermark"`
	// Failing says that its latest records have all failed.
	Failing bool `json:"failing"`
}

// Of returns an app's status.
func Of(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph) (*Report, error) {
	stored, err := manifest.Locate(ctx, client, g, settings.Abandon)
	if err != nil {
		return nil, err
	}
	return kafka.Retry(ctx, client, "describe the app", func() (*Report, error) { return survey(ctx, client, settings.AppID, g, stored.Manifest) })
}

func survey(ctx context.Context, client *franz.Client, appID string, g *plan.Graph, stored *manifest.Manifest) (*Report, error) {
	described, err := group.Describe(ctx, client, appID)
	if err != nil {
		return nil, err
	}
	committed, err := group.Committed(ctx, client, g)
	if err != nil {
		return nil, err
	}
	// After the offsets, so that none is beyond its end.
	bounds, err := kafka.BoundsOf(ctx, client, g.TopicsWhere(func(t *plan.Topic) bool { return t.Reader != nil && kafka.Exists(t) }))
	if err != nil {
		return nil, err
	}
	slices.SortFunc(described.Members, func(a, b group.Described) int { return cmp.Compare(a.Instance, b.Instance) })
	r := &Report{App: App{App: appID, State: stateOf(described, stored), Members: len(described.Members), Tasks: len(g.Tasks())}}
	for _, m := range described.Members {
		r.Members = append(r.Members, Member{m.Instance, strings.TrimPrefix(m.Host, "/"), len(m.Assignment.Active), len(m.Assignment.Standby), m.Report.Fingerprint})
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Carrier != nil }) {
		r.Carried = append(r.Carried, Carried{t.Kafka, t.Carrier.Kafka, t.WhyCarried})
	}
	for _, id := range g.Tasks() {
		for _, t := range g.Stage(id.Stage).InputsOf(id.Partition) {
			start := bounds.Starts[t][id.Partition]
			input, position := stored.Input(t), committed[t][id.Partition]
			if input.IsVoid(id.Partition, position) {
				position = wire.At(group.NoOffset)
			}
			if int(id.Partition) < len(input.Start) && position.Offset == group.NoOffset {
				start = max(start, input.Start[id.Partition])
			}
			in := Input{Task: id.String(), Topic: t.Kafka, Partition: id.Partition, End: bounds.Ends[t][id.Partition]}
			in.place(id, described.Members)
			in.measure(position, start)
			r.Inputs = append(r.Inputs, in)
			r.App.DeadLetters, r.App.Failing = r.App.DeadLetters+position.Dead, r.App.Failing || in.Failing
			if t.IsInput() {
				r.App.Lag += in.Lag
			}
		}
	}
	return r, nil
}

func stateOf(described group.Description, stored *manifest.Manifest) string {
	switch {
	case stored.Replaying():
		return "replaying"
	case len(described.Members) == 0:
		return "stopped"
	case described.State == "Stable":
		return "running"
	}
	return "rebalancing"
}

func (in *Input) place(id plan.TaskID, members []group.Described) {
	in.Standbys = []string{}
	for _, m := range members {
		if slices.Contains(m.Assignment.Active, id) {
			in.Owner = &m.Instance
		}
		if slices.Contains(m.Assignment.Standby, id) {
			in.Standbys = append(in.Standbys, m.Instance)
		}
	}
}

func (in *Input) measure(at wire.Position, start int64) {
	in.Lag, in.Failing = max(0, in.End-max(at.Offset, start)), at.Failing
	if at.Offset != group.NoOffset {
		in.Committed = &at.Offset
	}
	// RFC 3339 has four digits for the year.
	if watermark := time.UnixMilli(at.Watermark).UTC(); at.Watermark != record.NoTime && watermark.Year() >= 0 && watermark.Year() <= 9999 {
		in.Watermark = &watermark
	}
}
