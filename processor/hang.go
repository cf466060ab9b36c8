package processor

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// A hang is a store's not answering. A task that waits for it holds a thread and the
// instance's next commit, so after one timeout only a probe waits.
type hang struct {
	timeout time.Duration // of any call

	mu      sync.Mutex
	probe   func(context.Context) // nil while the store answers
	probing bool
}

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
	return fmt.Errorf("the store does not answer within %v", h.timeout)
}

func (h *hang) try(probe func(context.Context)) {
	began := time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), h.timeout)
	defer cancel()
	probe(ctx)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probing = false
	if time.Since(began) < h.timeout {
		h.probe = nil
	}
}
