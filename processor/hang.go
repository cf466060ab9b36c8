package processor

import (
	"context"
	"errors"
	"sync"
	"time"
)

// A hang is a store's not answering. A task that waits for it holds a thread and the
// instance's next commit, so after one timeout only a probe waits.
type hang struct {
	mu      sync.Mutex
	probe   func(context.Context) // nil while the store answers
	probing bool
}

var errHung = errors.New("the store does not answer within " + sinkTimeout.String())

func (h *hang) begin(probe func(context.Context)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probe = probe
}

func (h *hang) check() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.probe == nil {
		return nil
	}
	if !h.probing {
		h.probing = true
		go h.try(h.probe)
	}
	return errHung
}

func (h *hang) try(probe func(context.Context)) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), sinkTimeout)
	defer cancel()
	probe(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probing = false
	if time.Since(began) < sinkTimeout {
		h.probe = nil
	}
}
