package testrig

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Proxy relays Kafka's protocol between clients and all the brokers of a
// [Cluster], and breaks it on demand. It is safe for concurrent use.
type Proxy struct {
	ctx    context.Context // ends when the proxy closes
	cancel context.CancelFunc
	relays sync.WaitGroup

	mu       sync.Mutex
	link     context.Context // connections last as long as the link they were made on
	dropLink context.CancelFunc
	traps    map[kmsg.Key][]*Trap // not yet matched, oldest first
}

func newProxy() *Proxy {
	p := &Proxy{traps: map[kmsg.Key][]*Trap{}}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.Heal()
	return p
}

func (p *Proxy) close() {
	p.cancel()
	p.relays.Wait()
}

// Cut closes every connection, and every new one until [Proxy.Heal].
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropLink()
}

// Heal ends a cut.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.link == nil || p.link.Err() != nil {
		p.link, p.dropLink = context.WithCancel(p.ctx)
	}
}

// CutFor cuts the connections, sleeps for d and heals them.
func (p *Proxy) CutFor(d time.Duration) {
	p.Cut()
	time.Sleep(d)
	p.Heal()
}

// route returns a new address that leads to target.
func (p *Proxy) route(target string) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(p.ctx, func() { listener.Close() })
	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.serve(client, target) })
		}
	})
	return listener.Addr().String(), nil
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	p.mu.Lock()
	ctx, hangUp := context.WithCancel(p.link)
	p.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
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
