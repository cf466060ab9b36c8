package testrig

import (
	"errors"
	"net"
	"strings"
	"testing"
)

// Redis is a redis-server. It keeps nothing across a restart unless it is given
// arguments such as "--appendonly", "yes".
type Redis struct {
	t       testing.TB
	addr    string
	args    []string
	process *Process
}

// StartRedis starts redis-server for this test, with any extra arguments.
func StartRedis(t testing.TB, args ...string) *Redis {
	t.Helper()
	addr := FreeAddr(t)
	host, port, err := net.SplitHostPort(addr)
	check(t, "start Redis", err)
	defaults := []string{"--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}
	r := &Redis{t: t, addr: addr, args: append(defaults, args...)}
	r.start()
	return r
}

func (r *Redis) start() {
	r.t.Helper()
	r.process = Start(r.t, "redis-server", r.args...)
	// The log tells this whatever password the server has, and only once its data is loaded.
	check(r.t, "start Redis", r.process.child.await(func() error {
		if !strings.Contains(r.process.Stdout(), "Ready to accept connections") {
			return errors.New("it does not accept connections")
		}
		return nil
	}))
}

// Addr returns the server's host:port.
func (r *Redis) Addr() string { return r.addr }

// Process returns the current server process, to freeze or measure.
func (r *Redis) Process() *Process { return r.process }

// Kill ends the server with kill -9.
func (r *Redis) Kill() { r.process.Kill() }

// Restart kills the server if it runs, and starts it on the same port and folder.
func (r *Redis) Restart() {
	r.t.Helper()
	r.Kill()
	r.start()
}
