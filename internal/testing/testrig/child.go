package testrig

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// child is a started command that does not outlive this process.
type child struct {
	cmd    *exec.Cmd
	exited chan struct{} // closed once cmd.ProcessState is set
}

func spawn(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, exited: make(chan struct{})}
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the forking thread ends,
		// so keep that thread for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // the outcome is read from ProcessState
			close(c.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return c, nil
}

func (c *child) running() bool {
	select {
	case <-c.exited:
		return false
	default:
		return true
	}
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only if it has already exited
	<-c.exited
}

// await calls ready until it returns nil, and gives up early if the child exits.
func (c *child) await(ready func() error) error {
	timeout := time.After(patience)
	for err := ready(); err != nil; err = ready() {
		select {
		case <-c.exited:
			return fmt.Errorf("%s ended before it was ready: %v", c.cmd.Args[0], c.cmd.ProcessState)
		case <-timeout:
			return fmt.Errorf("%s not ready after %v: %w", c.cmd.Args[0], patience, err)
		case <-time.After(4 * pollInterval):
		}
	}
	return nil
}

// tail returns as much of a log's end as is worth showing with a failure.
func tail(path string) string {
	const maxLines = 80
	log, err := os.ReadFile(path)
	if err != nil {
		return err.Error()
	}
	lines := strings.SplitAfter(string(log), "\n")
	return strings.Join(lines[max(0, len(lines)-maxLines):], "")
}
