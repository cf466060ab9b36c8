package web

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/dashboard"
	"github.com/weirstream/weir/internal/serve/lookup"
	"github.com/weirstream/weir/internal/serve/metrics"
)

// A member that takes longer to report is left out.
const reportTimeout = 2 * time.Second

func (a *app) group(ctx context.Context) (*metrics.Group, error) {
	members, err := a.Peers.Peers(ctx)
	if err != nil {
		return nil, err
	}
	g := &metrics.Group{Reports: []metrics.Report{a.meter.Report()}}
	asking, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	var (
		mu      sync.Mutex
		waiting sync.WaitGroup
	)
	for _, member := range members {
		if member.Instance == a.settings.InstanceID {
			continue
		}
		waiting.Go(func() {
			report, err := lookup.Ask[metrics.Report](asking, a.Peers, member, "report", struct{}{})
			mu.Lock()
			defer mu.Unlock()
			if err == nil && report.Standing != nil {
				g.Reports = append(g.Reports, report)
			} else {
				g.Silent = append(g.Silent, member.Instance)
			}
		})
	}
	waiting.Wait()
	slices.Sort(g.Silent)
	slices.SortFunc(g.Reports, func(a, b metrics.Report) int { return a.Started.Compare(b.Started) })
	if g.Survey, err = metrics.TakeSurvey(ctx, a.cluster, a.Graph); err != nil {
		return nil, api.Unavailable("Kafka does not answer: %v", err)
	}
	return g, nil
}

func (a *app) page(*http.Request) (string, error) {
	return dashboard.Page(a.settings.AppID, a.storeNames())
}

func (a *app) livePage(r *http.Request) (string, error) {
	g, err := a.group(r.Context())
	if err != nil {
		return "", err
	}
	return dashboard.Live(a.Graph, g, a.meter.Samples(time.Now().Add(-dashboard.ChartSpan)))
}
