package testrig

import (
	"os"
	"runtime"
	"syscall"
	"testing"
)

const nobody = 65534

// Stranger returns a function that does work as another user of the machine: the sockets
// that the work opens or accepts on its own goroutine are that user's. It skips the test
// unless it runs as root.
func Stranger(t testing.TB) func(work func()) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as another user")
	}
	return func(work func()) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.LockOSThread() // for good, so that the thread ends with the work
			_, _, _ = syscall.RawSyscall(syscall.SYS_SETFSUID, nobody, 0, 0)
			work()
		}()
		<-done
	}
}
