// Package status says how an app stands, from what Kafka knows. It needs no
// instance to be running, and changes nothing.
package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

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
	// Time says what event time, or the order of a join, is waiting for.
	Time string `json:"time,omitempty"`
}

// A Member is one instance.
type Member struct {
	Member  string `json:"member"`
	Host    string `json:"host"`
	Active  int    `json:"active"`
	Standby int    `json:"standby"`
	// Topology is a fingerprint, which differs between members during an upgrade.
	Topology string `json:"topology"`
	// Ready is nil if it could not be asked. Reason says that, or why it is not ready.
	Ready  *bool  `json:"ready"`
	Reason string `json:"reason"`

	url string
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
	// WaitingFor says what would move the watermark on, or what keeps records from being read.
	WaitingFor string `json:"waitingFor"`
}

// Of returns an app's status.
func Of(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph) (*Report, error) {
	stored, err := manifest.Locate(ctx, client, g, settings.Abandon)
	if err != nil {
		return nil, err
	}
	return kafka.Retry(ctx, client, "describe the app", func() (*Report, error) { return survey(ctx, client, settings, g, stored.Manifest) })
}

func survey(ctx context.Context, client *franz.Client, settings *config.Settings, g *plan.Graph, stored *manifest.Manifest) (*Report, error) {
	described, err := group.Describe(ctx, client, settings.AppID)
	if err != nil {
		return nil, err
	}
	partitions, err := surveyPartitions(ctx, client, g, stored)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(described.Members, func(a, b group.Described) int { return cmp.Compare(a.Instance, b.Instance) })
	r := &Report{App: App{App: settings.AppID, State: stateOf(described, stored), Members: len(described.Members), Tasks: len(g.Tasks())}}
	for _, m := range described.Members {
		r.Members = append(r.Members, Member{
			Member: m.Instance, Host: strings.TrimPrefix(m.Host, "/"), Active: len(m.Assignment.Active), Standby: len(m.Assignment.Standby),
			Topology: m.Report.Fingerprint, url: m.Report.URL,
		})
	}
	if err := askReadiness(ctx, settings, r.Members); err != nil {
		return nil, kafka.Permanent{Err: err}
	}
	for _, t := range g.TopicsWhere(func(t *plan.Topic) bool { return t.Carrier != nil }) {
		r.Carried = append(r.Carried, Carried{t.Kafka, t.Carrier.Kafka, t.WhyCarried})
	}
	for _, p := range partitions {
		id := plan.TaskID{Stage: p.Topic.Reader.Stage.Name, Partition: p.Partition}
		in := Input{Task: id.String(), Topic: p.Topic.Kafka, Partition: id.Partition, End: p.end.Offset}
		var owner *Member
		if i := in.place(id, described.Members); i >= 0 {
			owner = &r.Members[i]
		}
		in.measure(p.position, p.start.Offset)
		p.waitingFor = p.wait(owner, settings.IdleTimeout)
		in.WaitingFor = p.waitingFor
		r.Inputs = append(r.Inputs, in)
		r.App.DeadLetters, r.App.Failing = r.App.DeadLetters+p.position.Dead, r.App.Failing || in.Failing
		if p.Topic.IsInput() {
			r.App.Lag += in.Lag
		}
	}
	r.App.Time = holdsTimeBack(partitions)
	return r, nil
}

// listPatience bounds the wait for a partition that has no leader, which is then reported so.
const listPatience = 3 * time.Second

func surveyPartitions(ctx context.Context, client *franz.Client, g *plan.Graph, stored *manifest.Manifest) ([]*partition, error) {
	committed, err := group.Committed(ctx, client, g)
	if err != nil {
		return nil, err
	}
	var all, existing []*partition
	var readings []kafka.Reading
	for _, id := range g.Tasks() {
		for _, t := range g.Stage(id.Stage).InputsOf(id.Partition) {
			p := &partition{Reading: kafka.Reading{Topic: t, Partition: id.Partition}, position: committed[t][id.Partition]}
			if all = append(all, p); t.ID != [16]byte{} {
				existing, readings = append(existing, p), append(readings, p.Reading)
			}
		}
	}
	list := func(of func(context.Context, kmsg.Requestor, []kafka.Reading) []kafka.Finding) []kafka.Finding {
		ctx, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		return of(ctx, client, readings)
	}
	// After the offsets, so that none is beyond its end. An end that has moved on is no open transaction.
	starts, ends, stables := list(kafka.StartsOf), list(kafka.EndsOf), list(kafka.StableEndsOf)
	for i, p := range existing {
		if p.start, p.end, p.stable = starts[i], ends[i], stables[i]; kafka.Refused(p.end.Err) {
			return nil, fmt.Errorf("listing the offsets of %s: %w", p.Topic.Kafka, p.end.Err)
		}
	}
	for _, p := range all {
		input := stored.Input(p.Topic)
		if input.IsVoid(p.Partition, p.position) {
			p.position = wire.At(group.NoOffset)
		}
		if int(p.Partition) < len(input.Start) && p.position.Offset == group.NoOffset {
			p.start.Offset = max(p.start.Offset, input.Start[p.Partition])
		}
	}
	return all, ctx.Err()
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

// place returns which member is the owner, or -1.
func (in *Input) place(id plan.TaskID, members []group.Described) (owner int) {
	in.Standbys, owner = []string{}, -1
	for i, m := range members {
		if slices.Contains(m.Assignment.Active, id) {
			in.Owner, owner = &m.Instance, i
		}
		if slices.Contains(m.Assignment.Standby, id) {
			in.Standbys = append(in.Standbys, m.Instance)
		}
	}
	return owner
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
