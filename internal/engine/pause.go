package engine

import (
	"time"

	"github.com/weirstream/weir/internal/manifest"
)

// A pauseWatch tells the core of the pauses that the manifest asks for.
type pauseWatch struct {
	heard *manifest.Pause
	kept  manifest.Pause // by this instance's clock
}

// interval returns the time until the manifest should be looked at again.
func (w *pauseWatch) interval(now time.Time, usual time.Duration) time.Duration {
	if w.kept.Over(now) {
		return usual
	}
	return min(usual, max(w.kept.From.Sub(now), haltInterval))
}

// hear begins a pause no later than lead from now, in case this clock is behind.
func (w *pauseWatch) hear(e *Engine, lead time.Duration) {
	asked := e.admission.Latest().Pause
	if asked.Equal(w.heard) {
		return
	}
	w.heard, w.kept = asked, manifest.Pause{}
	if asked != nil {
		now := e.Cluster.Now()
		w.kept = manifest.Pause{From: now.Add(min(asked.From.Sub(now), lead)), For: asked.For}
	}
	kept := w.kept
	e.mailbox.post(func() { e.core.Pause(kept.From, kept.From.Add(kept.For)) })
}
