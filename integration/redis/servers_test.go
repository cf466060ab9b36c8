//go:build integration

// Package redis_test runs checkpoints and the sink against real Redis servers.
package redis_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/internal/restore/redisconn"
	"github.com/weirstream/weir/internal/testing/testrig"
)

// patience ends a hung test. It measures nothing.
const patience = 90 * time.Second

const password = "s3cr3t-pw"

func TestMain(m *testing.M) {
	logging.Disable()
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t testing.TB, url string) config.Redis {
	server, err := config.ParseRedis(url)
	check(t, err)
	return server
}

func connect(t testing.TB, url string) redis.UniversalClient {
	client, err := redisconn.New(parse(t, url), patience)
	check(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func portOf(addr string) string { return addr[strings.LastIndexByte(addr, ':')+1:] }

func startPlain(t testing.TB) string { return "redis://" + testrig.StartRedis(t).Addr() }

func startWithUser(t testing.TB) string {
	server := testrig.StartRedis(t, "--user", "default", "off", "--user", "app", "on", ">"+password, "~*", "+@all")
	return fmt.Sprintf("redis://app:@%s/3?password_file=%s", server.Addr(), testrig.File(t, password+"\r\n"))
}

// startTLS starts a server that also asks for the client's certificate.
func startTLS(t testing.TB) string {
	cert := testrig.Certificate(t)
	addr := testrig.FreeAddr(t)
	testrig.StartRedis(t, "--tls-port", portOf(addr), "--tls-cert-file", cert, "--tls-key-file", cert, "--tls-ca-cert-file", cert, "--requirepass", password)
	return fmt.Sprintf("rediss://:%s@%s?ca=%s&cert=%s&key=%s", password, addr, cert, cert, cert)
}

// startSentinel returns once the sentinel could put a replica in the master's place.
func startSentinel(t testing.TB) (url string, master *testrig.Redis) {
	secured := []string{"--requirepass", password, "--masterauth", password, "--repl-diskless-sync-delay", "0"}
	master = testrig.StartRedis(t, secured...)
	testrig.StartRedis(t, append(secured, "--replicaof", "127.0.0.1", portOf(master.Addr()))...)
	direct := connect(t, "redis://:"+password+"@"+master.Addr())
	testrig.Eventually(t, patience, func() error { return mentions(direct.Info(t.Context(), "replication").Val(), "state=online") })
	addr := testrig.FreeAddr(t)
	sentinel := testrig.Start(t, "redis-server", testrig.File(t, fmt.Sprintf(`bind 127.0.0.1
port %s
requirepass other-pw
sentinel monitor main 127.0.0.1 %s 1
sentinel auth-pass main %s
sentinel down-after-milliseconds main 3000
sentinel failover-timeout main 5000
`, portOf(addr), portOf(master.Addr()), password)), "--sentinel")
	testrig.Eventually(t, patience, func() error { return mentions(sentinel.Stdout(), "+slave") })
	return fmt.Sprintf("redis+sentinel://:%s@%s?master=main&sentinel_password_file=%s", password, addr, testrig.File(t, "other-pw")), master
}

// startCluster starts three masters, and names only the first.
func startCluster(t testing.TB) string {
	var nodes []redis.UniversalClient
	var first, firstBus string
	for i := range 3 {
		bus := portOf(testrig.FreeAddr(t))
		server := testrig.StartRedis(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--requirepass", password)
		node := connect(t, "redis://:"+password+"@"+server.Addr())
		check(t, node.ClusterAddSlotsRange(t.Context(), 16384*i/3, 16384*(i+1)/3-1).Err())
		nodes = append(nodes, node)
		if i == 0 {
			first, firstBus = server.Addr(), bus
		} else {
			check(t, node.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", portOf(first), firstBus).Err())
		}
	}
	for _, node := range nodes {
		testrig.Eventually(t, patience, func() error { return mentions(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return "redis+cluster://:" + password + "@" + first
}

// onEveryKind runs a test on each way of deploying Redis.
func onEveryKind(t *testing.T, test func(t *testing.T, url string)) {
	t.Parallel()
	for name, start := range map[string]func(testing.TB) string{
		"user and password": startWithUser,
		"TLS":               startTLS,
		"Cluster":           startCluster,
		"Sentinel":          func(t testing.TB) string { url, _ := startSentinel(t); return url },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, start(t))
		})
	}
}

func mentions(text, phrase string) error {
	if !strings.Contains(text, phrase) {
		return fmt.Errorf("%q is missing from: %s", phrase, text)
	}
	return nil
}
