package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const rssSampleInterval = 20 * time.Millisecond

// Process is a child of a test. It is killed when the test ends, and the end of
// its output is logged if the test failed. A data race that it reports fails the
// test, however it ends.
type Process struct {
	t              testing.TB
	child          *child
	stdout, stderr string // paths
	peak           atomic.Int64
}

// Start runs a program in the background.
func Start(t testing.TB, program string, args ...string) *Process {
	t.Helper()
	return StartCmd(t, exec.Command(program, args...))
}

// StartCmd is [Start] for a command with its own environment, folder or input.
// It replaces cmd's Stdout and Stderr.
func StartCmd(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	dir := t.TempDir()
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	check(t, "capture output", err)
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(dir, "stderr"))
	check(t, "capture output", err)
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	reportRacesIn(dir, cmd)

	p := &Process{t: t, stdout: stdout.Name(), stderr: stderr.Name()}
	p.child, err = spawn(cmd)
	check(t, "start "+cmd.Path, err)
	go p.watchRSS()
	t.Cleanup(func() {
		p.Kill()
		expectNoRaceIn(t, dir, cmd)
		if t.Failed() {
			t.Logf("%v (pid %d, %v)\n--- stdout\n%s--- stderr\n%s", cmd, p.PID(), cmd.ProcessState, tail(p.stdout), tail(p.stderr))
		}
	})
	return p
}

// PID returns the process's ID.
func (p *Process) PID() int { return p.child.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool { return p.child.running() }

// Kill is kill -9. It returns once the process is gone, as it may already be.
func (p *Process) Kill() {
	p.sampleRSS()
	p.child.kill()
}

// Freeze sends SIGSTOP.
func (p *Process) Freeze() { p.t.Helper(); p.Signal(syscall.SIGSTOP) }

// Thaw sends SIGCONT.
func (p *Process) Thaw() { p.t.Helper(); p.Signal(syscall.SIGCONT) }

// Terminate sends SIGTERM. Follow it with [Process.Wait].
func (p *Process) Terminate() { p.t.Helper(); p.Signal(syscall.SIGTERM) }

// Signal sends a signal, and fails the test if the process has already exited.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	p.sampleRSS()
	check(p.t, "signal "+p.child.cmd.Path, p.child.cmd.Process.Signal(signal))
}

// Wait returns the exit code, which is -1 if a signal ended the process. It
// fails the test if the process still runs after timeout.
func (p *Process) Wait(timeout time.Duration) int {
	p.t.Helper()
	select {
	case <-p.child.exited:
	case <-time.After(timeout):
		p.t.Fatalf("%v still runs after %v", p.child.cmd, timeout)
	}
	return p.child.cmd.ProcessState.ExitCode()
}

// Stdout returns what the process has written to standard output so far.
func (p *Process) Stdout() string { p.t.Helper(); return p.read(p.stdout) }

// Stderr returns what the process has written to standard error so far.
func (p *Process) Stderr() string { p.t.Helper(); return p.read(p.stderr) }

func (p *Process) read(path string) string {
	p.t.Helper()
	output, err := os.ReadFile(path)
	check(p.t, "read captured output", err)
	return string(output)
}

// CPUTime returns the user and system time used so far. Outside Linux, it waits
// for the process to exit.
func (p *Process) CPUTime() time.Duration {
	p.t.Helper()
	if used, err := cpuTime(p.PID()); err == nil && p.Running() {
		return used
	}
	p.Wait(patience)
	state := p.child.cmd.ProcessState
	return state.UserTime() + state.SystemTime()
}

// PeakRSS returns the most memory, in bytes, that the process has had resident.
// The kernel forgets the figure at exit, so a process that ends by itself may
// have grown unseen in its last 20 ms. Outside Linux it returns 0.
func (p *Process) PeakRSS() int64 {
	p.sampleRSS()
	return p.peak.Load()
}

func (p *Process) watchRSS() {
	for p.Running() {
		p.sampleRSS()
		time.Sleep(rssSampleInterval)
	}
}

func (p *Process) sampleRSS() {
	size, err := peakRSS(p.PID())
	if err != nil || !p.Running() { // after exit, the ID may be another's
		return
	}
	for seen := p.peak.Load(); size > seen && !p.peak.CompareAndSwap(seen, size); {
		seen = p.peak.Load()
	}
}
