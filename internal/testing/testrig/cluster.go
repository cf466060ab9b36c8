package testrig

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
)

// ClusterOptions describes a [Cluster]. The zero value is one plaintext broker.
type ClusterOptions struct {
	// Brokers is the number of brokers. With 3, topics have 3 replicas, of
	// which 2 must be in sync, and the cluster survives the loss of one.
	Brokers int
	// Addr is where broker 0 listens for clients. The default is a free port.
	Addr string
	// Protocol is the security protocol of the listener named CLIENT, such as
	// "SASL_SSL". The other listeners stay plaintext, so an authorizer needs
	// User:ANONYMOUS in super.users.
	Protocol string
	// Properties adds to or overrides each broker's server.properties.
	Properties map[string]string
	// FormatArgs go to kafka-storage format: "--add-scram" and its value, for example.
	FormatArgs []string
	// OldTransactions gives it those of Kafka 3, with no new epoch for each.
	OldTransactions bool
	// Proxied puts [Cluster.Proxy] between the clients and the brokers. It
	// cannot be used with TLS.
	Proxied bool
	// QuickCleanup looks for logs to compact or expire every second.
	QuickCleanup bool
	// FullJIT gives the JVM its optimising compiler, which starts slower and
	// ends up faster.
	FullJIT bool
}

// Cluster is Apache Kafka in KRaft mode, with its data in a scratch folder.
// Brokers are numbered from 0, and a broker's number is its node ID.
type Cluster struct {
	dir     string
	brokers []*broker
	proxy   *Proxy
}

// StartCluster starts a cluster for this test alone.
func StartCluster(t testing.TB, opts ClusterOptions) *Cluster {
	t.Helper()
	c, err := LaunchCluster(opts)
	check(t, "start Apache Kafka", err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Logs())
		}
		c.Close()
	})
	return c
}

// LaunchCluster is [StartCluster] outside a test. The caller closes the cluster.
func LaunchCluster(opts ClusterOptions) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "weir-kafka-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir}
	if err := c.launch(opts); err != nil {
		defer c.Close()
		return nil, fmt.Errorf("%w\n%s", err, c.Logs())
	}
	return c, nil
}

func (c *Cluster) launch(opts ClusterOptions) error {
	classpath, err := kafkaClasspath()
	if err != nil {
		return err
	}
	if opts.Proxied {
		c.proxy = newProxy()
	}
	for range max(opts.Brokers, 1) {
		if err := c.addBroker(opts, classpath); err != nil {
			return err
		}
	}
	if opts.OldTransactions && !strings.HasPrefix(os.Getenv(kafkaVersionEnv), "3.") { // which does not know the feature
		opts.FormatArgs = append(slices.Clip(opts.FormatArgs), "--feature", "transaction.version=1")
	}
	clusterID := rand.Text()[:21] + "A" // 16 bytes in base64
	var group errgroup.Group
	for _, b := range c.brokers {
		group.Go(func() error {
			if err := b.format(clusterID, b.properties(opts, c.brokers), opts.FormatArgs); err != nil {
				return err
			}
			return b.start()
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, b := range c.brokers {
		if err := c.awaitReady(b); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) addBroker(opts ClusterOptions, classpath string) (err error) {
	b := &broker{id: len(c.brokers), jvm: jvmArgs(opts, classpath, c.dir)}
	b.dir = filepath.Join(c.dir, strconv.Itoa(b.id))
	for _, addr := range []*string{&b.client, &b.internal, &b.controller} {
		if *addr, err = freeAddr(); err != nil {
			return err
		}
	}
	if b.id == 0 && opts.Addr != "" {
		b.client = opts.Addr
		if err := claim(b.client); err != nil {
			return err
		}
	}
	b.advertised = b.client
	if c.proxy != nil {
		b.advertised, err = c.proxy.addRoute(b.client)
	}
	c.brokers = append(c.brokers, b)
	return err
}

func (c *Cluster) awaitReady(b *broker) error {
	return b.child.await(func() error {
		for _, addr := range []string{b.client, b.internal} {
			conn, err := net.Dial("tcp", addr)
			if err != nil {
				return err
			}
			conn.Close()
		}
		if err := c.healthy(b); err != nil || c.proxy == nil {
			return err
		}
		return c.proxy.brokerUp(b.client)
	})
}

// healthy returns nil if, as b sees it, both coordinators work and every running
// broker has joined and caught up. The cluster can then afford to lose one.
func (c *Cluster) healthy(b *broker) error {
	admin, err := kadm.NewOptClient(kgo.SeedBrokers(b.internal), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer admin.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()

	// Looking for a coordinator creates its topic, which takes every broker.
	err = errors.Join(admin.FindGroupCoordinators(ctx, "testrig").Error(), admin.FindTxnCoordinators(ctx, "testrig").Error())
	if err != nil {
		return err
	}
	metadata, err := admin.Metadata(ctx)
	if err != nil {
		return err
	}
	metadata.Topics.EachPartition(func(p kadm.PartitionDetail) {
		for _, id := range p.Replicas {
			if c.brokers[id].running() && !slices.Contains(p.ISR, id) {
				err = fmt.Errorf("broker %d is behind on %s/%d", id, p.Topic, p.Partition)
			}
		}
	})
	return err
}

// Addrs returns the addresses for the clients under test.
func (c *Cluster) Addrs() []string {
	return c.addrs(func(b *broker) string { return b.advertised })
}

// DirectAddrs returns addresses that lead past the proxy and need no
// credentials, for a test to set up and watch the cluster.
func (c *Cluster) DirectAddrs() []string {
	return c.addrs(func(b *broker) string { return b.internal })
}

func (c *Cluster) addrs(of func(*broker) string) (addrs []string) {
	for _, b := range c.brokers {
		addrs = append(addrs, of(b))
	}
	return addrs
}

// Proxy returns the proxy in front of all the brokers, or nil if the cluster is
// not [ClusterOptions.Proxied].
func (c *Cluster) Proxy() *Proxy { return c.proxy }

// PID returns the ID of broker i's current process.
func (c *Cluster) PID(i int) int { return c.brokers[i].child.cmd.Process.Pid }

// Kill ends broker i with kill -9. Its data stays.
func (c *Cluster) Kill(i int) {
	if c.proxy != nil {
		c.proxy.brokerDown(c.brokers[i].client)
	}
	c.brokers[i].kill()
}

// Restart kills broker i if it runs, starts it on the same ports and data, and
// waits until it has caught up. A majority of the brokers must then be running.
func (c *Cluster) Restart(t testing.TB, i int) {
	t.Helper()
	c.Kill(i)
	b := c.brokers[i]
	check(t, "restart the broker", b.start())
	check(t, "restart the broker", c.awaitReady(b))
}

// Logs returns the end of each broker's log.
func (c *Cluster) Logs() (logs string) {
	for _, b := range c.brokers {
		if b.child != nil {
			logs += fmt.Sprintf("--- broker %d\n%s", b.id, tail(b.logPath()))
		}
	}
	return logs
}

// Close kills the brokers and deletes their data.
func (c *Cluster) Close() {
	if c.proxy != nil {
		c.proxy.close()
	}
	for _, b := range c.brokers {
		b.kill()
	}
	os.RemoveAll(c.dir)
}
