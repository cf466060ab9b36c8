package testrig

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type trapAction int

const (
	dropResponse trapAction = iota
	holdRequest
	holdResponse
)

// Trap is a fault that a [Proxy] applies to one request: the next with a given
// API key, from any client to any broker. Traps for one key take turns.
type Trap struct {
	key      kmsg.Key
	action   trapAction
	sprung   chan struct{}
	released chan struct{}
	release  sync.Once
}

// DropResponse lets the request reach the broker, then closes the connection in
// place of the response, so the client cannot tell that the broker acted.
func (p *Proxy) DropResponse(key kmsg.Key) *Trap { return p.setTrap(key, dropResponse) }

// HoldRequest keeps the request from the broker until [Trap.Release], and then
// delivers it even if its client has given up or died.
func (p *Proxy) HoldRequest(key kmsg.Key) *Trap { return p.setTrap(key, holdRequest) }

// HoldResponse lets the request reach the broker, and keeps the response from
// the client until [Trap.Release].
func (p *Proxy) HoldResponse(key kmsg.Key) *Trap { return p.setTrap(key, holdResponse) }

func (p *Proxy) setTrap(key kmsg.Key, action trapAction) *Trap {
	trap := &Trap{key: key, action: action, sprung: make(chan struct{}), released: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps[key] = append(p.traps[key], trap)
	return trap
}

func (p *Proxy) takeTrap(key kmsg.Key) *Trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting := p.traps[key]
	if len(waiting) == 0 {
		return nil
	}
	p.traps[key] = waiting[1:]
	return waiting[0]
}

// Wait returns once the trap has dropped or is holding its message, and fails
// the test if that never happens.
func (trap *Trap) Wait(t testing.TB) {
	t.Helper()
	select {
	case <-trap.sprung:
	case <-time.After(patience):
		t.Fatalf("the proxy trapped no %s within %v", trap.key.Name(), patience)
	}
}

// Release lets a held message, and those behind it on its connection, go on.
func (trap *Trap) Release() { trap.release.Do(func() { close(trap.released) }) }

// spring applies the fault, and reports whether to deliver the message.
func (trap *Trap) spring(ctx context.Context) bool {
	close(trap.sprung)
	if trap.action == dropResponse {
		return false
	}
	select {
	case <-trap.released:
		return true
	case <-ctx.Done():
		return false
	}
}
