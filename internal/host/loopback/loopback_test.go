package loopback

import (
	"errors"
	"net"
	"os/exec"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

// connect returns both ends of a connection. The client's is opened inside as.
func connect(t *testing.T, address string, as func(func())) (client, server net.Conn) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Skipf("the machine has no %s: %v", address, err)
	}
	defer listener.Close()
	as(func() { client, err = net.Dial("tcp", listener.Addr().String()) })
	if err == nil {
		server, err = listener.Accept()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = client.Close(), server.Close() })
	return client, server
}

func asOwner(work func()) { work() }

var addresses = []string{"127.0.0.1:0", "[::1]:0"}

func TestAUserIsToldFromAnother(t *testing.T) {
	for _, address := range addresses {
		t.Run(address, func(t *testing.T) {
			client, server := connect(t, address, asOwner)
			if err := errors.Join(Check(t.Context(), client), Check(t.Context(), server)); err != nil {
				t.Errorf("the owner: %v", err)
			}
			_, server = connect(t, address, testrig.Stranger(t))
			if err := Check(t.Context(), server); !errors.Is(err, ErrStranger) {
				t.Errorf("another user: %v", err)
			}
		})
	}
}

func TestAClosedSocketIsNotTakenForRoots(t *testing.T) {
	client, server := connect(t, addresses[0], testrig.Stranger(t))
	_ = client.Close()
	if err := Check(t.Context(), server); !errors.Is(err, ErrStranger) {
		t.Errorf("got %v", err)
	}
}

func TestLsofListsOnlyAnEndThatIsHeld(t *testing.T) {
	if _, err := exec.LookPath("lsof"); err != nil {
		t.Skip(err)
	}
	for _, address := range addresses {
		t.Run(address, func(t *testing.T) {
			client, _ := connect(t, address, asOwner)
			end := socket{addressOf(client.LocalAddr()), addressOf(client.RemoteAddr())}
			open, openErr := holderByLsof(t.Context(), end)
			_ = client.Close()
			closed, err := holderByLsof(t.Context(), end)
			if open != thisUser || closed != unlisted || openErr != nil || err != nil {
				t.Errorf("open: %v, %v; closed: %v, %v", open, openErr, closed, err)
			}
		})
	}
}
