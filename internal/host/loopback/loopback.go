// Package loopback keeps TCP connections within one user of a machine.
//
// Loopback is open to every user. A secret in the URL would keep the others out only until
// it was logged, or shown by ps as an argument of curl. So there is none: the kernel knows
// who holds the other end of a connection, and is asked once for each.
package loopback

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/weirstream/weir/internal/host"
)

// ErrStranger is wrapped in the error for a connection that may be another user's.
var ErrStranger = errors.New("the other end of the connection is not this user's")

const (
	// A socket is listed only once it is accepted, and a list that changes while it is
	// read may skip one. So it is looked for again, at intervals that double.
	looks     = 10
	firstWait = 2 * time.Millisecond
)

// A socket is one end of a connection.
type socket struct{ local, remote netip.AddrPort }

// A holder is who has a socket open.
type holder int

const (
	unlisted holder = iota
	thisUser
	anotherUser
)

// Check returns nil if a process of this user holds the other end of a connection.
func Check(ctx context.Context, conn net.Conn) error {
	other := socket{local: addressOf(conn.RemoteAddr()), remote: addressOf(conn.LocalAddr())}
	for look := range looks {
		found, err := holderOf(ctx, other)
		switch {
		case err != nil:
			return fmt.Errorf("%w, as far as the system tells: %w", ErrStranger, err)
		case found == thisUser:
			return nil
		case found == anotherUser:
			return ErrStranger
		}
		if err := host.Real.Sleep(ctx, firstWait<<look); err != nil {
			return err
		}
	}
	return ErrStranger
}

func addressOf(address net.Addr) netip.AddrPort {
	tcp, _ := address.(*net.TCPAddr)
	return netip.AddrPortFrom(tcp.AddrPort().Addr().Unmap(), tcp.AddrPort().Port())
}

// Dial connects only to a process of this user.
func Dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if err := Check(ctx, conn); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// Listen returns a listener that reads nothing from another user. It fails on a system
// that does not tell who is calling.
func Listen(network, address string) (net.Listener, error) {
	if _, err := holderOf(context.Background(), socket{}); err != nil {
		return nil, fmt.Errorf("other users cannot be kept out: %w", err)
	}
	inner, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return listener{inner}, nil
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return checkedConn{conn, sync.OnceValue(func() error { return Check(context.Background(), conn) })}, nil
}

// A checkedConn is checked at its first read, so that a slow check holds up no other.
type checkedConn struct {
	net.Conn
	check func() error
}

func (c checkedConn) Read(p []byte) (int, error) {
	if err := c.check(); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}
