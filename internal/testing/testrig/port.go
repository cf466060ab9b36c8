package testrig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

// Ports come from below the range that kernels give to outgoing connections,
// one of which could otherwise take a server's port while it restarts.
const firstPort, portCount = 20000, 12000

// claims holds a UDP socket for each TCP port handed out. That reserves the
// number against other test binaries until this one exits, yet leaves the TCP
// port free for a child to bind.
var claims struct {
	sync.Mutex
	sockets []net.PacketConn
}

// FreeAddr returns a loopback host:port on which nothing listens, and which no
// other test will be given while this test binary runs.
func FreeAddr(t testing.TB) string {
	t.Helper()
	addr, err := freeAddr()
	check(t, "find a free port", err)
	return addr
}

func freeAddr() (addr string, err error) {
	for range 100 {
		addr = fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		if err = claim(addr); err == nil {
			break
		}
	}
	return addr, err
}

func claim(addr string) error {
	socket, err := net.ListenPacket("udp", addr)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		socket.Close()
		return err
	}
	claims.Lock()
	defer claims.Unlock()
	claims.sockets = append(claims.sockets, socket)
	return listener.Close()
}
