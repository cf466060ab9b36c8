package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/weirstream/weir/internal/plan"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/metrics"
)

// The names and types of these fields are Storm UI's.

type stormHeading struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	Status         string `json:"status"`
	Uptime         string `json:"uptime"`
	UptimeSeconds  int64  `json:"uptimeSeconds"`
	TasksTotal     int    `json:"tasksTotal"`
	ExecutorsTotal int    `json:"executorsTotal"`
	WorkersTotal   int    `json:"workersTotal"`
}

type stormSummary struct {
	Topologies []stormHeading `json:"topologies"`
}

type stormTopology struct {
	stormHeading
	Window        string       `json:"window"`
	WindowHint    string       `json:"windowHint"`
	TopologyStats []stormStats `json:"topologyStats"`
	Spouts        []stormSpout `json:"spouts"`
	Bolts         []stormBolt  `json:"bolts"`
	// Silent is Weir's own: the members whose steps' counts are missing.
	Silent []string `json:"silentWorkers,omitempty"`
}

type stormCounts struct {
	Emitted     int64 `json:"emitted"`
	Transferred int64 `json:"transferred"`
	Acked       int64 `json:"acked"`
	Failed      int64 `json:"failed"`
}

type stormStats struct {
	Window       string `json:"window"`
	WindowPretty string `json:"windowPretty"`
	stormCounts
	CompleteLatency string `json:"completeLatency"`
}

type stormSpout struct {
	SpoutID   string `json:"spoutId"`
	Executors int32  `json:"executors"`
	Tasks     int32  `json:"tasks"`
	stormCounts
	CompleteLatency string `json:"completeLatency"`
}

type stormBolt struct {
	BoltID    string `json:"boltId"`
	Executors int32  `json:"executors"`
	Tasks     int32  `json:"tasks"`
	Executed  int64  `json:"executed"`
	stormCounts
}

type stormWindow struct {
	span         time.Duration
	name, pretty string
}

var stormWindows = []stormWindow{
	{metrics.TenMinutes, "600", "10m 0s"},
	{metrics.ThreeHours, "10800", "3h 0m 0s"},
	{metrics.Day, "86400", "1d 0h 0m 0s"},
	{metrics.AllTime, ":all-time", "All time"},
}

func (a *app) heading(g *metrics.Group) stormHeading {
	up, tasks := time.Since(g.Reports[0].Started), len(a.Graph.Tasks())
	h := stormHeading{
		ID: a.settings.AppID, Name: a.settings.AppID, Status: "ACTIVE", TasksTotal: tasks, ExecutorsTotal: tasks, WorkersTotal: len(g.Reports) + len(g.Silent),
		UptimeSeconds: int64(up.Seconds()), Uptime: fmt.Sprintf("%dh %dm %ds", int(up.Hours()), int(up.Minutes())%60, int(up.Seconds())%60),
	}
	if slices.ContainsFunc(g.Reports, func(r metrics.Report) bool { return r.Standing.Unready != "" }) {
		h.Status = "REBALANCING"
	}
	return h
}

func (a *app) stormSummary(r *http.Request) (stormSummary, error) {
	g, err := a.group(r.Context())
	if err != nil {
		return stormSummary{}, err
	}
	return stormSummary{[]stormHeading{a.heading(g)}}, nil
}

func (a *app) stormTopology(r *http.Request) (*stormTopology, error) {
	asked := cmp.Or(r.URL.Query().Get("window"), ":all-time")
	chosen := slices.IndexFunc(stormWindows, func(w stormWindow) bool { return w.name == asked })
	switch {
	case r.PathValue("id") != a.settings.AppID:
		return nil, api.Errorf(http.StatusNotFound, "the only topology here is %s", a.settings.AppID)
	case chosen < 0:
		return nil, api.Errorf(http.StatusBadRequest, "window must be 600, 10800, 86400 or :all-time")
	}
	g, err := a.group(r.Context())
	if err != nil {
		return nil, err
	}
	t := &stormTopology{stormHeading: a.heading(g), Window: asked, WindowHint: stormWindows[chosen].pretty, Silent: g.Silent, Bolts: []stormBolt{}}
	for _, w := range stormWindows {
		tally := g.Over(w.span)
		t.TopologyStats = append(t.TopologyStats, stormStats{w.name, w.pretty, countsOf(tally.Out.Sum(), tally.Acked.Sum(), tally.Failed.Sum()), latencyOf(tally)})
	}
	tally := g.Over(stormWindows[chosen].span)
	for _, n := range a.Graph.Nodes {
		step, tasks := n.Label, n.Stage.Partitions
		if n.Kind == plan.Source && n.Topic.IsInput() {
			t.Spouts = append(t.Spouts, stormSpout{step, tasks, tasks, countsOf(tally.Out[step], tally.Acked[step], tally.Failed[step]), latencyOf(tally)})
		} else {
			t.Bolts = append(t.Bolts, stormBolt{step, tasks, tasks, whole(tally.In[step]), countsOf(tally.Out[step], tally.In[step], tally.Failed[step])})
		}
	}
	return t, nil
}

func whole(n float64) int64 { return int64(math.Round(n)) }

func countsOf(emitted, acked, failed float64) stormCounts {
	return stormCounts{whole(emitted), whole(emitted), whole(acked), whole(failed)}
}

func latencyOf(t metrics.Tally) string { return fmt.Sprintf("%.3f", t.Latency().Seconds()*1000) }
