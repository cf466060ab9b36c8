// Command kafka runs a throwaway Apache Kafka broker on loopback, for the Makefile.
//
//	kafka up                          start one on 127.0.0.1:9092, in the background
//	kafka down                        stop it and delete its data
//	kafka with [-full-jit] -- cmd...  run cmd with WEIR_TEST_BROKERS set to one of its own
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/weirstream/weir/internal/testing/testrig"
)

var errUsage = errors.New("usage: kafka up | down | with [-full-jit] -- command [argument...]")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "kafka:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errUsage
	}
	switch args[0] {
	case "up":
		return up()
	case "down":
		return down()
	case "serve":
		return serve()
	case "with":
		return with(args[1:])
	}
	return errUsage
}

// untilSignalled lets a command delete the broker's data when it is told to stop.
func untilSignalled() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func with(args []string) error {
	flags := flag.NewFlagSet("with", flag.ExitOnError)
	fullJIT := flags.Bool("full-jit", false, "start slower and run faster, for benchmarks")
	if err := flags.Parse(args); err != nil || flags.NArg() == 0 {
		return errUsage
	}
	ctx, stop := untilSignalled()
	defer stop()
	cluster, err := testrig.LaunchCluster(testrig.ClusterOptions{QuickCleanup: true, FullJIT: *fullJIT})
	if err != nil {
		return err
	}
	defer cluster.Close()

	cmd := exec.CommandContext(ctx, flags.Arg(0), flags.Args()[1:]...)
	cmd.Env = append(os.Environ(), testrig.BrokersEnv+"="+strings.Join(cluster.Addrs(), ","))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	// A group of its own, because go test does not pass a signal on to its tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", flags.Arg(0), err)
	}
	return nil
}
