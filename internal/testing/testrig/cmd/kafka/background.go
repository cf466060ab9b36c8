package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/weirstream/weir/internal/testing/testrig"
)

const (
	addr  = "127.0.0.1:9092"
	ready = "Apache Kafka is running on " + addr + "\n"
)

// pidFile names the background process, which holds the file's lock for as long
// as it lives. An unlocked file is stale, and its ID is never signalled.
func pidFile() (*flock.Flock, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(cache, "weir")
	return flock.New(filepath.Join(dir, "kafka.pid")), os.MkdirAll(dir, 0o755)
}

// up starts serve in a session of its own, and reads its output to the end to
// learn how the start went.
func up() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, "serve")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	report, err := io.ReadAll(output)
	if err != nil {
		return err
	}
	if string(report) != ready {
		return fmt.Errorf("cannot start a broker on %s: %s", addr, report)
	}
	fmt.Print(ready)
	return nil
}

// serve is the background half of up.
func serve() error {
	err := hold(func() {
		fmt.Print(ready)
		os.Stdout.Close()
	})
	if err != nil {
		fmt.Print(err)
	}
	return err
}

// hold keeps a broker until it is signalled, unless another process keeps one.
func hold(started func()) error {
	signal.Ignore(syscall.SIGPIPE) // up may have been interrupted
	ctx, stop := untilSignalled()
	defer stop()
	lock, err := pidFile()
	if err != nil {
		return err
	}
	defer lock.Close()
	if free, err := lock.TryLock(); err != nil {
		return err
	} else if !free {
		return errors.New("one is already running; `make kafka-down` stops it")
	}
	if err := os.WriteFile(lock.Path(), []byte(strconv.Itoa(os.Getpid())), 0o600); err != nil {
		return err
	}
	cluster, err := testrig.LaunchCluster(testrig.ClusterOptions{Addr: addr, QuickCleanup: true, FullJIT: true})
	if err != nil {
		return err
	}
	defer cluster.Close()
	started()
	<-ctx.Done()
	return nil
}

func down() error {
	lock, err := pidFile()
	if err != nil {
		return err
	}
	defer lock.Close()
	if free, err := lock.TryLock(); err != nil {
		return err
	} else if free {
		fmt.Println("Apache Kafka is not running")
		return nil
	}
	text, err := os.ReadFile(lock.Path())
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(string(text))
	if err != nil {
		return fmt.Errorf("read %s: %w", lock.Path(), err)
	}
	if err := syscall.Kill(pid, syscall.SIGTERM); err != nil {
		return err
	}
	if err := lock.Lock(); err != nil { // free once the broker and its data are gone
		return err
	}
	fmt.Println("Apache Kafka has stopped")
	return nil
}
