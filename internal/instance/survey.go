package instance

import (
	"cmp"
	"context"
	"time"

	"github.com/weirstream/weir/internal/engine"
	"github.com/weirstream/weir/internal/serve/metrics"
)

// surveyInterval grows with the app, as its surveys do.
func (i *instance) surveyInterval() time.Duration {
	return max(2*time.Second, time.Duration(len(i.graph.Tasks()))*10*time.Millisecond)
}

func (i *instance) keepSurveying(ctx context.Context, parts engine.Parts) {
	for parts.Cluster.Sleep(ctx, i.surveyInterval()) == nil {
		i.survey(ctx, parts)
	}
}

// survey tells the meter where the group stands, and how large the stores are here.
func (i *instance) survey(ctx context.Context, parts engine.Parts) {
	ctx, cancel := context.WithTimeout(ctx, i.surveyInterval())
	defer cancel()
	survey, err := metrics.TakeSurvey(ctx, parts.Cluster, i.graph)
	if cmp.Or(err, parts.DB.Err()) != nil {
		return // the engine meets the same trouble, and reports it
	}
	survey.StoreBytes = map[string]int64{}
	for _, store := range i.graph.Stores {
		survey.StoreBytes[store.Name] = parts.DB.DiskBytes(store.Name)
	}
	i.meter.Surveyed(survey)
}
