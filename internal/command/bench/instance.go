package bench

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// An instance is a place for one process of the app, with its disk.
type instance struct {
	command []string
	dir     string
	addr    string
	process *exec.Cmd
	exited  chan struct{}
}

func (i *instance) stateDir() string { return filepath.Join(i.dir, "state") }

func (i *instance) start(ctx context.Context, args ...string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	i.addr = listener.Addr().String()
	if err = errors.Join(listener.Close(), os.MkdirAll(i.dir, 0o700)); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(i.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	// The ID outlasts the disk, as a pod's does.
	args = append(args, "--state-dir", i.stateDir(), "--instance-id", filepath.Base(i.dir), "--http", i.addr, "--advertise", "", "--http-cert", "", "--http-key", "")
	process, exited := exec.CommandContext(ctx, i.command[0], append(i.command[1:len(i.command):len(i.command)], args...)...), make(chan struct{})
	process.Stderr = log
	if err := process.Start(); err != nil {
		return err
	}
	i.process, i.exited = process, exited
	go func() {
		_ = process.Wait() // its state has the outcome
		close(exited)
	}()
	return nil
}

func (i *instance) signal(signal syscall.Signal) {
	if i.process != nil {
		_ = i.process.Process.Signal(signal) // it may have exited
		<-i.exited
	}
}

// wait returns an error with the end of the log, unless the process succeeds.
func (i *instance) wait() error {
	<-i.exited
	if i.process.ProcessState.Success() {
		return nil
	}
	log, _ := os.ReadFile(filepath.Join(i.dir, "log"))
	return fmt.Errorf("an instance ended with %v:\n%s", i.process.ProcessState, log[max(0, len(log)-2000):])
}

func (i *instance) checkRunning() error {
	select {
	case <-i.exited:
		return errors.Join(errors.New("an instance stopped by itself"), i.wait())
	default:
		return nil
	}
}

// metrics are an instance's, each summed over its labels.
type metrics map[string]float64

var direct = &http.Client{Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}

func (i *instance) scrape(ctx context.Context, into metrics) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+i.addr+"/metrics", nil)
	if err != nil {
		return err
	}
	response, err := direct.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() {
		line := lines.Text()
		if value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err == nil {
			into[line[:max(0, strings.IndexAny(line, "{ "))]] += value
		}
	}
	return lines.Err()
}

func (i *instance) diskBytes() (bytes int64) {
	_ = filepath.Walk(i.stateDir(), func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() { // files come and go meanwhile
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}
