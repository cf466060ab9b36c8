//go:build integration

package redis_test

import (
	"fmt"
	"testing"

	"github.com/weirstream/weir/internal/testing/testrig"
)

func TestARenewedCertificateAndPasswordAreUsed(t *testing.T) {
	t.Parallel()
	servers, own, secret, addr := testrig.Certificate(t), testrig.File(t, ""), testrig.File(t, password), testrig.FreeAddr(t)
	testrig.Overwrite(t, own, servers, 1)
	server := testrig.StartRedis(t, "--tls-port", portOf(addr), "--tls-cert-file", servers, "--tls-key-file", servers, "--tls-ca-cert-file", servers, "--requirepass", password)
	client, direct := connect(t, fmt.Sprintf("rediss://%s?ca=%s&cert=%[2]s&key=%[2]s&password_file=%s", addr, own, secret)), connect(t, "redis://:"+password+"@"+server.Addr())
	reconnect := func() {
		check(t, direct.Do(t.Context(), "CLIENT", "KILL", "TYPE", "normal").Err())
		check(t, client.Ping(t.Context()).Err())
	}
	reconnect()

	renewed := testrig.Certificate(t)
	testrig.Overwrite(t, own, renewed, 0.8)
	testrig.Overwrite(t, secret, renewed, 0)
	reconnect()

	testrig.Overwrite(t, own, renewed, 1)
	testrig.Overwrite(t, secret, testrig.File(t, "renewed"), 1)
	check(t, direct.Do(t.Context(), "CONFIG", "SET", "tls-cert-file", renewed, "tls-key-file", renewed, "tls-ca-cert-file", renewed, "requirepass", "renewed").Err())
	reconnect()
}
