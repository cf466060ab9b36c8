package pages

import (
	"net"
	"os/exec"
	"testing"

	"example.com/manual/internal/shell"
	"github.com/weirstream/weir/config"
	"github.com/weirstream/weir/processor"
	"github.com/weirstream/weir/processor/processortest"
	"github.com/weirstream/weir/redissink"
)

func startRedis(t *testing.T) (port string) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		t.Skip("without redis-server, this is only compiled")
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	listener.Close()
	server := exec.CommandContext(t.Context(), "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the context's end kills it
	eventually(t, func() error { return exec.Command("redis-cli", "-p", port, "ping").Run() })
	return port
}

func TestTheRedisSink(t *testing.T) {
	port := startRedis(t)
	server, err := config.ParseRedis("redis://127.0.0.1:" + port)
	if err != nil {
		t.Fatal(err)
	}
	store, err := redissink.Open(server, "shop:")
	if err != nil {
		t.Fatal(err)
	}
	d := processortest.New(t, func(t *processor.Topology) {
		processor.Commit(sales.Read(t), "totals", store, func(r processor.Record[string, int64]) (redissink.Write, error) {
			return redissink.Write{redissink.HIncrBy("totals", r.Key, r.Value)}, nil
		})
	})
	processortest.Send(d, sales, sale{Key: "ann", Value: 3})
	d.Crash()
	processortest.Send(d, sales, sale{Key: "ann", Value: 4})
	shell.Expect(t, "redis-cli -p "+port+" hget shop:totals ann", "7\n")
}
