package web

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirstream/weir/internal/serve/spool"
)

// A rig is a door on pipes, which buffer nothing, and on a fake clock. Its one route gives
// as many bytes as its path says.
type rig struct {
	*door
	t       *testing.T
	backlog chan net.Conn
}

func onRig(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{newDoor(0, &spool.Dir{Path: t.TempDir(), MaxBytes: 1 << 30}), t, make(chan net.Conn, 1000)}
		server := r.server(r.attend(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			size, _ := strconv.Atoi(request.URL.Path[1:])
			if request.URL.Query().Has("slowly") {
				time.Sleep(5 * time.Second)
			}
			if r.awaitDisk(request.Context()) == nil {
				_, _ = w.Write(make([]byte, size))
			}
		})))
		go func() { _ = server.Serve(r) }()
		defer server.Close()
		defer r.close()
		test(r)
	})
}

func (r *rig) Accept() (net.Conn, error) {
	select {
	case conn := <-r.backlog:
		return conn, nil
	case <-r.open.Done():
		return nil, net.ErrClosed
	}
}

func (r *rig) Close() error   { return nil }
func (r *rig) Addr() net.Addr { return nil }

// send connects, writes and reads nothing.
func (r *rig) send(text string) net.Conn {
	near, far := net.Pipe()
	r.t.Cleanup(func() { _ = near.Close() })
	r.backlog <- far
	go func() { _, _ = io.WriteString(near, text) }()
	return near
}

func get(path string) string { return fmt.Sprintf("GET /%s HTTP/1.1\r\nHost: a\r\n\r\n", path) }

func read(from io.Reader) (int64, error) {
	response, err := http.ReadResponse(bufio.NewReader(from), nil)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return io.Copy(io.Discard, response.Body)
}

func (r *rig) held() (connections int, unsent int64) {
	synctest.Wait()
	r.locked(func() { connections, unsent = len(r.clients), r.unsent })
	return connections, unsent
}

var stalls = map[string]struct {
	request string
	limit   time.Duration
}{
	"silence":  {"", requestTimeout},
	"headers":  {"GET /1 HTTP/1.1\r\nHo", requestTimeout + stallTimeout}, // it is sent a refusal,
	"body":     {"POST /1 HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf", requestTimeout + stallTimeout},
	"response": {get("100000"), stallTimeout},
	"a few":    {get("1"), stallTimeout},
	"nothing":  {get("0"), stallTimeout},
}

func TestAClientThatStopsTimesOut(t *testing.T) {
	for name, stall := range stalls {
		onRig(t, func(r *rig) {
			r.send(stall.request)
			time.Sleep(stall.limit + time.Second)
			if connections, unsent := r.held(); connections != 0 || unsent != 0 {
				t.Errorf("at its %s, a client still holds %d connections and %d bytes", name, connections, unsent)
			}
		})
	}
	onRig(t, func(r *rig) {
		_, _ = read(r.send(get("1")))
		time.Sleep(idleTimeout + time.Second)
		if connections, _ := r.held(); connections != 0 {
			t.Error("an idle connection is kept")
		}
	})
}

// A sipper takes 16 KiB a second.
type sipper struct{ io.Reader }

func (s sipper) Read(p []byte) (int, error) {
	time.Sleep(time.Second / 4)
	return s.Reader.Read(p[:min(len(p), 4<<10)])
}

func TestASlowClientGetsAllOrSeesThatItDidNot(t *testing.T) {
	onRig(t, func(r *rig) {
		if n, err := read(sipper{r.send(get("1000000"))}); n != 1_000_000 || err != nil {
			t.Errorf("in a minute it got %d bytes, %v", n, err)
		}
		if n, err := read(sipper{r.send(get("9000000"))}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("past the time limit it got %d bytes, %v", n, err)
		}
	})
}

func TestClientsThatStopGiveWayToOneThatDoesNot(t *testing.T) {
	for name, stall := range stalls {
		onRig(t, func(r *rig) {
			working := r.send(get("7?slowly"))
			for range 2 * minConnections {
				r.send(stall.request)
			}
			if connections, _ := r.held(); connections != minConnections {
				t.Errorf("%s: there are %d connections", name, connections)
			}
			began := time.Now()
			if n, err := read(r.send(get("2"))); n != 2 || err != nil || time.Since(began) > 3*grace {
				t.Errorf("%s: after %v the next got %d bytes, %v", name, time.Since(began), n, err)
			}
			if n, err := read(working); n != 7 || err != nil {
				t.Errorf("%s: a client that waited for the server got %d bytes, %v", name, n, err)
			}
		})
	}
}

func TestUnsentResponsesGiveWayToNewWork(t *testing.T) {
	onRig(t, func(r *rig) {
		r.maxUnsent = 250_000
		idle := r.send("")
		var stopped []net.Conn
		for range 3 {
			stopped = append(stopped, r.send(get("100000")))
			time.Sleep(time.Millisecond)
		}
		began := time.Now()
		if n, err := read(r.send(get("100000"))); n != 100_000 || err != nil || time.Since(began) > 2*grace {
			t.Errorf("after %v the next got %d bytes, %v", time.Since(began), n, err)
		}
		go func() { _, _ = io.WriteString(idle, get("1")) }()
		for i, conn := range append(stopped, idle) {
			if _, err := read(conn); (err != nil) != (i == 0) {
				t.Errorf("the client %d got %v", i, err)
			}
		}
	})
}
