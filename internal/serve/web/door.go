package web

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/spool"
)

// # Slow clients
//
// No handler waits for a client. A request is read whole before its handler runs, and the
// response is sent after the handler has returned. So a client that stops holds only its
// connection, and some disk.
//
// Both are bounded, and time limits alone would let such clients take all of either for as
// long as a limit lasts. So when one runs out, the server drops the connection whose client
// has been silent the longest, among those that it has waited on for more than a moment.

const (
	// idleTimeout is between requests, stallTimeout for each piece of a response, and
	// writeTimeout for all of it. A request has requestTimeout to arrive.
	idleTimeout  = time.Minute
	stallTimeout = 30 * time.Second
	writeTimeout = 2 * time.Minute
	// grace is how long the server waits on a client before it may drop it for another.
	grace = time.Second
	// There is one connection for each bytesPerConnection of the budget. It takes about a tenth.
	bytesPerConnection = 512 << 10
	minConnections     = 128
	// maxUnsentBytes is the disk that responses may take before new work waits.
	maxUnsentBytes = 256 << 20
	// A request with a larger body than smallBody takes one of largeBodies turns.
	smallBody, largeBodies = 32 << 10, 2
	// roomPoll is how often a wait for room looks again.
	roomPoll = 5 * time.Millisecond
)

// A door bounds what a server's clients can hold.
type door struct {
	maxConnections int
	maxUnsent      int64
	spools         *spool.Dir
	large          chan struct{}
	open           context.Context
	close          context.CancelFunc

	mu      sync.Mutex
	clients map[net.Conn]*client
	// unsent is the sum of the clients'.
	unsent int64
}

type client struct {
	conn net.Conn
	// waiting is since when the server has waited on the client, and is zero while a handler
	// runs. Heard is when the client last did its part.
	waiting, heard time.Time
	// unsent is the size of the response that it is taking.
	unsent int64
}

type clientKey struct{}

func newDoor(memory int64, spools *spool.Dir) *door {
	d := &door{
		maxConnections: max(int(memory/bytesPerConnection), minConnections), maxUnsent: maxUnsentBytes,
		spools: spools, large: make(chan struct{}, largeBodies), clients: map[net.Conn]*client{},
	}
	d.open, d.close = context.WithCancel(context.Background())
	return d
}

// server returns a server for a handler that goes through attend.
func (d *door) server(handler http.Handler) *http.Server {
	return &http.Server{
		Handler: handler, MaxHeaderBytes: maxHeaderBytes, ReadTimeout: requestTimeout, WriteTimeout: stallTimeout, IdleTimeout: idleTimeout,
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(withCallerCheck(ctx, conn), clientKey{}, d.admit(conn))
		},
		ConnState: func(conn net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				d.locked(func() { d.forget(conn) })
			}
		},
	}
}

func (d *door) locked(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
}

// admit runs in the server's one loop that accepts, so while it waits, later connections
// are in the system's backlog.
func (d *door) admit(conn net.Conn) *client {
	_ = d.makeRoom(d.open, func() bool { return len(d.clients) < d.maxConnections }, 0) // the server is closing
	c := &client{conn: conn, waiting: time.Now(), heard: time.Now()}
	d.locked(func() { d.clients[conn] = c })
	return c
}

// awaitDisk returns once the responses that are being sent leave room for another.
func (d *door) awaitDisk(ctx context.Context) error {
	return d.makeRoom(ctx, func() bool { return d.unsent < d.maxUnsent }, 1)
}

// makeRoom drops clients that have at least so much unsent, until there is enough room.
func (d *door) makeRoom(ctx context.Context, enough func() bool, unsent int64) error {
	for {
		var done bool
		d.locked(func() {
			for !enough() && d.dropSlowest(unsent) {
				continue
			}
			done = enough()
		})
		if done {
			return nil
		}
		if err := host.Real.Sleep(ctx, roomPoll); err != nil {
			return err
		}
	}
}

func (d *door) dropSlowest(unsent int64) bool {
	var slowest *client
	for _, c := range d.clients {
		if c.unsent >= unsent && !c.waiting.IsZero() && time.Since(c.waiting) > grace && (slowest == nil || c.heard.Before(slowest.heard)) {
			slowest = c
		}
	}
	if slowest == nil {
		return false
	}
	d.forget(slowest.conn)
	conn := slowest.conn
	if secured, ok := conn.(*tls.Conn); ok { // whose Close would wait to write
		conn = secured.NetConn()
	}
	_ = conn.Close()
	return true
}

func (d *door) forget(conn net.Conn) {
	if c := d.clients[conn]; c != nil {
		d.unsent -= c.unsent
		delete(d.clients, conn)
	}
}

// expect notes since when the server waits on a client, and how much it has to take.
func (d *door) expect(c *client, since time.Time, unsent int64) (crowded bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.clients[c.conn] != nil {
		d.unsent += unsent - c.unsent
	}
	c.waiting, c.heard, c.unsent = since, since, unsent
	return len(d.clients) >= d.maxConnections
}

// attend stands between the clients and the handlers.
func (d *door) attend(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c, body := r.Context().Value(clientKey{}).(*client), d.spools.New()
		defer body.Close()
		if r.ContentLength != 0 {
			if _, err := io.CopyBuffer(body, r.Body, make([]byte, pieceBytes)); err != nil {
				refuse(w, api.Errorf(http.StatusBadRequest, "reading the request: %v", err))
				return
			}
			r.Body = io.NopCloser(body.Reader())
		}
		d.expect(c, time.Time{}, 0)
		defer func() { d.expect(c, time.Now(), 0) }()
		held := d.handle(w, r, next, body.Size())
		defer held.body.Close()
		if d.expect(c, time.Now(), held.body.Size()) { // so that busy clients take turns with new ones
			w.Header().Set("Connection", "close")
		}
		_ = c.conn.SetWriteDeadline(time.Now().Add(stallTimeout)) // for the headers; a write will tell
		held.send(pacer{w, d, c})
	})
}

func (d *door) handle(w http.ResponseWriter, r *http.Request, next http.Handler, bodyBytes int64) *response {
	if bodyBytes > smallBody {
		select {
		case d.large <- struct{}{}:
			defer func() { <-d.large }()
		case <-time.After(requestTimeout):
			next = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { refuse(w, errBusy) })
		}
	}
	return record(d.spools, w, r, next)
}

// A pacer gives a client a time limit for each write.
type pacer struct {
	http.ResponseWriter
	door   *door
	client *client
}

func (p pacer) Write(piece []byte) (int, error) {
	var left time.Duration
	p.door.locked(func() { p.client.heard, left = time.Now(), writeTimeout-time.Since(p.client.waiting) })
	if err := p.client.conn.SetWriteDeadline(time.Now().Add(min(left, stallTimeout))); err != nil {
		return 0, err
	}
	return p.ResponseWriter.Write(piece)
}
