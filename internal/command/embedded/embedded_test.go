package embedded_test

import (
	"context"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/weirstream/weir/internal/command/embedded"
	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestOnlyItsOwnerReachesTheBroker(t *testing.T) {
	stranger := testrig.Stranger(t)
	broker, err := embedded.Start(embedded.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer broker.Close()
	owner := testrig.Client(t, []string{broker.Addr()})
	other := testrig.Client(t, []string{broker.Addr()}, kgo.Dialer(func(_ context.Context, network, address string) (conn net.Conn, err error) {
		stranger(func() { conn, err = net.Dial(network, address) })
		return conn, err
	}))
	if ownErr, otherErr := owner.Ping(t.Context()), other.Ping(t.Context()); ownErr != nil || otherErr == nil {
		t.Errorf("the owner's error is %v, and another user's %v", ownErr, otherErr)
	}
}
