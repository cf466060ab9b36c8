package testrig

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Proxy relays Kafka's protocol between clients and all the brokers of a
// [Cluster], and breaks it on demand. It is safe for concurrent use.
//
// A broker that is killed or cut off refuses connections, as it would without
// the proxy. To accept and then close them would be a different fault, which
// franz-go takes for a TLS mismatch and does not retry.
type Proxy struct {
	relays sync.WaitGroup

	mu     sync.Mutex
	cut    bool
	routes map[string]*route    // by the broker's address
	traps  map[kmsg.Key][]*Trap // not yet matched, oldest first
}

// route leads to one broker. It is open while the broker is up and there is no cut.
type route struct {
	addr     string
	brokerUp bool
	stall    Stall
	shut     func() // closes the listener and its connections; nil unless open
}

func newProxy() *Proxy {
	return &Proxy{routes: map[string]*route{}, traps: map[kmsg.Key][]*Trap{}}
}

func (p *Proxy) close() {
	p.Cut()
	p.relays.Wait()
}

// Cut closes every connection, and refuses new ones until [Proxy.Heal].
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
	for _, r := range p.routes {
		r.close()
	}
}

// Heal ends a cut.
func (p *Proxy) Heal(t testing.TB) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
	for target := range p.routes {
		check(t, "reopen the proxy", p.open(target))
	}
}

// CutFor cuts the connections, sleeps for d and heals them.
func (p *Proxy) CutFor(t testing.TB, d time.Duration) {
	t.Helper()
	p.Cut()
	time.Sleep(d)
	p.Heal(t)
}

// addRoute returns an address that will lead to target once that broker is up.
func (p *Proxy) addRoute(target string) (string, error) {
	addr, err := freeAddr()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[target] = &route{addr: addr}
	return addr, err
}

func (p *Proxy) brokerUp(target string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[target].brokerUp = true
	return p.open(target)
}

func (p *Proxy) brokerDown(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[target].brokerUp = false
	p.routes[target].close()
}

// StallFetches holds back the fetches that go through the proxy to one broker, and sleeps for as long.
func (c *Cluster) StallFetches(broker int, d time.Duration) {
	c.proxy.mu.Lock()
	r := c.proxy.routes[c.brokers[broker].client]
	c.proxy.mu.Unlock()
	r.stall.For(d)
}

func (r *route) close() {
	if r.shut != nil {
		r.shut()
		r.shut = nil
	}
}

// open makes the route to target listen, if it should. The caller holds p.mu.
func (p *Proxy) open(target string) error {
	r := p.routes[target]
	if p.cut || !r.brokerUp || r.shut != nil {
		return nil
	}
	listener, err := net.Listen("tcp", r.addr)
	if err != nil {
		return err
	}
	ctx, hangUp := context.WithCancel(context.Background())
	r.shut = func() {
		listener.Close()
		hangUp()
	}
	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.serve(ctx, client, target, &r.stall) })
		}
	})
	return nil
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, target string, stall *Stall) {
	defer client.Close()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	server := &stalled{Conn: conn, stall: stall}
	context.AfterFunc(ctx, func() {
		client.Close()
		server.Close()
	})
	r := &relay{proxy: p, awaited: map[uint32]*Trap{}}
	p.relays.Go(func() {
		defer hangUp()
		pump(ctx, client, server, r.trapForResponse)
	})
	pump(ctx, server, client, r.trapForRequest)
}

// relay pairs one connection's responses with its requests.
type relay struct {
	proxy   *Proxy
	mu      sync.Mutex
	awaited map[uint32]*Trap // by correlation ID
}

// A request starts with its size, API key, version and correlation ID.
func (r *relay) trapForRequest(frame []byte) *Trap {
	if len(frame) < 12 {
		return nil
	}
	trap := r.proxy.takeTrap(kmsg.Key(binary.BigEndian.Uint16(frame[4:])))
	if trap == nil || trap.action == holdRequest {
		return trap
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.awaited[binary.BigEndian.Uint32(frame[8:])] = trap
	return nil
}

// A response starts with its size and its request's correlation ID.
func (r *relay) trapForResponse(frame []byte) *Trap {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.awaited[binary.BigEndian.Uint32(frame[4:])]
}

// pump copies frames until either side fails or a trap drops one.
func pump(ctx context.Context, to io.Writer, from io.Reader, trapFor func(frame []byte) *Trap) {
	for {
		frame, err := readFrame(from)
		if err != nil || ctx.Err() != nil { // a cut counts before its sockets have closed
			return
		}
		if trap := trapFor(frame); trap != nil && !trap.spring(ctx) {
			return
		}
		if _, err := to.Write(frame); err != nil {
			return
		}
	}
}

// readFrame returns one request or response, with its size prefix.
func readFrame(r io.Reader) ([]byte, error) {
	const minSize, maxSize = 4, 256 << 20
	var prefix [4]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[:])
	if size < minSize || size > maxSize {
		return nil, fmt.Errorf("a frame of %d bytes is not Kafka's plaintext protocol", size)
	}
	frame := make([]byte, 4+size)
	copy(frame, prefix[:])
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}
